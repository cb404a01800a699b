"""Usage: drain_scrolls.py INDEX_URL SHARDS. Scrolls through each shard, and prints the hits.

It parses and writes nothing, so its time is the server's.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

SIZE = 10_000


def drain(index_url: str, shard: int) -> int:
    url = urlsplit(index_url)
    connection = HTTPConnection(url.netloc)

    def send(method: str, path: str, body: object) -> bytes:
        connection.request(method, path, json.dumps(body), {"content-type": "application/json"})
        return connection.getresponse().read()

    path = f"{url.path}/_search?scroll=1m&preference=_shards:{shard}"
    reply = send("POST", path, {"size": SIZE, "sort": ["_doc"]})
    scroll_id, hits = reply.split(b'"', 4)[3].decode(), 0
    while b'"_id":' in reply:
        hits += reply.count(b'"_id":')
        reply = send("POST", "/_search/scroll", {"scroll": "1m", "scroll_id": scroll_id})
    send("DELETE", "/_search/scroll", {"scroll_id": scroll_id})
    return hits


def main(index_url: str, shards: str) -> None:
    with ThreadPoolExecutor() as pool:
        print(sum(pool.map(lambda shard: drain(index_url, shard), range(int(shards)))))


if __name__ == "__main__":
    main(*sys.argv[1:])
