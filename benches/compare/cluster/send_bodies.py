"""Usage: send_bodies.py INDEX_URL FOLDER. Posts each file as a bulk body, and refreshes.

This is the least that any client can do, so its time is the server's.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

IN_FLIGHT = 4


def post(index_url: str, path: str, body: bytes) -> bytes:
    url = urlsplit(index_url)
    connection = HTTPConnection(url.netloc)
    connection.request("POST", url.path + path, body, {"content-type": "application/x-ndjson"})
    return connection.getresponse().read()


def main(index_url: str, folder: str) -> None:
    def send(file: Path) -> bytes:
        return post(index_url, "/_bulk?filter_path=errors", file.read_bytes())

    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        replies = set(pool.map(send, sorted(Path(folder).iterdir())))
    post(index_url, "/_refresh", b"")
    if replies != {b'{"errors":false}'}:
        sys.exit(f"the server said {replies}")


if __name__ == "__main__":
    main(*sys.argv[1:])
