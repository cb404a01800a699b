"""Usage: with_opensearch_py.py INDEX_URL INPUT ID_FIELD. Loads NDJSON, with no key."""

import json
import sys
from collections import deque
from pathlib import Path

from opensearchpy import OpenSearch, helpers


def main(index_url: str, source: str, id_field: str) -> None:
    server, index = index_url.rsplit("/", 1)
    client = OpenSearch(server, timeout=120)
    with Path(source).open("rb") as lines:
        actions = (
            {"_index": index, "_id": document[id_field], "_source": document}
            for document in map(json.loads, lines)
        )
        deque(helpers.parallel_bulk(client, actions, thread_count=4, chunk_size=5000), maxlen=0)
    client.indices.refresh(index=index)


if __name__ == "__main__":
    main(*sys.argv[1:])
