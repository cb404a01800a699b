import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import net.jpountz.xxhash.XXHash32;
import net.jpountz.xxhash.XXHashFactory;
import org.apache.commons.codec.digest.MurmurHash3;

/**
 * Prints the nanoseconds an id that one hasher takes on a file of ids: {@code HASHER FILE}. Each
 * line has the three hashes that Rust computed and then the id, and every answer must match.
 */
final class JvmHashers {
    private static final List<String> HASHERS = List.of("java", "xxh32", "murmur3-commons");
    private static final XXHash32 XXH32 = XXHashFactory.fastestJavaInstance().hash32();
    private static final long WARM_UP_NANOS = 600_000_000L;
    private static final int ROUNDS = 301;

    private JvmHashers() {}

    public static void main(String[] arguments) throws IOException {
        int hasher = HASHERS.indexOf(arguments[0]);
        List<String[]> lines =
                Files.readAllLines(Path.of(arguments[1])).stream().map(l -> l.split("\t")).toList();
        int[] expected = lines.stream().mapToInt(cells -> Integer.parseInt(cells[hasher])).toArray();
        byte[][] bytes =
                lines.stream().map(c -> c[3].getBytes(StandardCharsets.UTF_8)).toArray(byte[][]::new);
        String[] ids =
                Arrays.stream(bytes)
                        .map(id -> new String(id, StandardCharsets.UTF_8))
                        .toArray(String[]::new);

        for (long end = System.nanoTime() + WARM_UP_NANOS; System.nanoTime() < end; ) {
            round(hasher, ids, bytes, expected);
        }
        long[] times = new long[ROUNDS];
        Arrays.setAll(times, number -> round(hasher, ids, bytes, expected));
        Arrays.sort(times);
        System.out.println((double) times[ROUNDS / 2] / ids.length);
    }

    private static long round(int hasher, String[] ids, byte[][] bytes, int[] expected) {
        // A string keeps its hash, so each round takes copies of strings that were never hashed.
        String[] fresh = hasher == 0 ? Arrays.stream(ids).map(String::new).toArray(String[]::new) : ids;
        int[] found = new int[ids.length];
        long start = System.nanoTime();
        hashAll(hasher, fresh, bytes, found);
        long took = System.nanoTime() - start;
        if (!Arrays.equals(found, expected)) {
            throw new AssertionError("Rust differs on " + ids[Arrays.mismatch(found, expected)]);
        }
        return took;
    }

    // The deprecated call is the one that existing keys were made with.
    @SuppressWarnings("deprecation")
    private static void hashAll(int hasher, String[] ids, byte[][] bytes, int[] found) {
        for (int at = 0; at < found.length; at++) {
            found[at] =
                    switch (hasher) {
                        case 0 -> ids[at].hashCode();
                        case 1 -> XXH32.hash(bytes[at], 0, bytes[at].length, 0);
                        default -> MurmurHash3.hash32(bytes[at]);
                    };
        }
    }
}
