import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** The default tiebreak key. As a program, it prints the key of each line of stdin. */
public final class Tiebreak {
    private Tiebreak() {}

    /**
     * The two fields to store in a document.
     *
     * @param tiebreak hex digits 1 to 13 of the id's SHA-256
     * @param tiebreak2 hex digits 14 to 26
     */
    public record Key(long tiebreak, long tiebreak2) {}

    /**
     * Computes the key of an id.
     *
     * @param id a string id as it is, or an integer id as its digits
     * @return the key
     */
    public static Key key(String id) {
        try {
            MessageDigest sha256 = MessageDigest.getInstance("SHA-256");
            ByteBuffer digest = ByteBuffer.wrap(sha256.digest(id.getBytes(StandardCharsets.UTF_8)));
            return new Key(digest.getLong(0) >>> 12, digest.getLong(6) << 4 >>> 12);
        } catch (NoSuchAlgorithmException error) {
            throw new AssertionError("every Java platform has SHA-256", error);
        }
    }

    /**
     * Prints the keys.
     *
     * @param args not used
     * @throws IOException if stdin cannot be read
     */
    public static void main(String[] args) throws IOException {
        String ids = new String(System.in.readAllBytes(), StandardCharsets.UTF_8);
        for (String id : ids.lines().toList()) {
            Key key = key(id);
            System.out.println(key.tiebreak() + " " + key.tiebreak2());
        }
    }
}
