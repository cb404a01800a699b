import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Pages through the orders that are not gifts, newest first, and prints each one's id. */
public final class Orders {
    private static final HttpClient CLIENT = HttpClient.newHttpClient();

    private Orders() {}

    /** Sends a search. A failed shard is an error, and not a page with documents missing. */
    private static JsonObject search(String indexUrl, JsonObject body)
            throws IOException, InterruptedException {
        URI url = URI.create(indexUrl + "/_search?allow_partial_search_results=false");
        HttpRequest request = HttpRequest.newBuilder(url)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body.toString()))
                .build();
        HttpResponse<String> reply = CLIENT.send(request, HttpResponse.BodyHandlers.ofString());
        if (reply.statusCode() != 200) {
            throw new IOException("the server said " + reply.statusCode() + ": " + reply.body());
        }
        return JsonParser.parseString(reply.body()).getAsJsonObject();
    }

    private static void printOrders(String indexUrl) throws IOException, InterruptedException {
        JsonObject body = JsonParser.parseString("""
                {
                  "size": 50,
                  "query": {"term": {"gift": false}},
                  "sort": [{"created_at": "desc"}, {"tiebreak": "asc"}, {"tiebreak2": "asc"}]
                }""").getAsJsonObject();
        JsonArray hits;
        do {
            hits = search(indexUrl, body).getAsJsonObject("hits").getAsJsonArray("hits");
            for (JsonElement hit : hits) {
                System.out.println(hit.getAsJsonObject().get("_id").getAsString());
                body.add("search_after", hit.getAsJsonObject().get("sort"));
            }
        } while (!hits.isEmpty());
    }

    /**
     * Prints the ids. Run it as {@code java -cp gson.jar Orders.java INDEX_URL}.
     *
     * @param args the URL of the index
     * @throws IOException if a search fails
     * @throws InterruptedException if the thread is interrupted while it waits for a reply
     */
    public static void main(String[] args) throws IOException, InterruptedException {
        if (args.length != 1) {
            throw new IllegalArgumentException("usage: java -cp gson.jar Orders.java INDEX_URL");
        }
        printOrders(args[0]);
    }
}
