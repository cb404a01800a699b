"""Pages through the orders that are not gifts, newest first, and prints each one's id.

Usage: python orders.py INDEX_URL
"""

import json
import sys
from typing import Any
from urllib.request import Request, urlopen


def search(index_url: str, body: dict[str, Any]) -> Any:
    """Sends a search. A failed shard is an error, and not a page with documents missing."""
    url = f"{index_url}/_search?allow_partial_search_results=false"
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urlopen(request) as reply:
        return json.load(reply)


def print_orders(index_url: str) -> None:
    body: dict[str, Any] = {
        "size": 50,
        "query": {"term": {"gift": False}},
        "sort": [{"created_at": "desc"}, {"tiebreak": "asc"}, {"tiebreak2": "asc"}],
    }
    while hits := search(index_url, body)["hits"]["hits"]:
        for hit in hits:
            print(hit["_id"])
        body["search_after"] = hits[-1]["sort"]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python orders.py INDEX_URL")
    print_orders(sys.argv[1])
