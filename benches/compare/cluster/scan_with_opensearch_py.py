"""Usage: scan_with_opensearch_py.py INDEX_URL OUTPUT. Writes each hit of a scan as a line."""

import json
import sys
from pathlib import Path

from opensearchpy import OpenSearch, helpers


def main(index_url: str, output: str) -> None:
    server, index = index_url.rsplit("/", 1)
    with Path(output).open("w") as file:
        for hit in helpers.scan(OpenSearch(server, timeout=120), index=index, size=10_000):
            line = {"_index": hit["_index"], "_id": hit["_id"], "_source": hit["_source"]}
            file.write(json.dumps(line) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
