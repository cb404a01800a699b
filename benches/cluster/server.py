"""The index that the contenders take turns on."""

import hashlib
import json
import os
from dataclasses import dataclass
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from benches.harness.setup import SetupError
from benches.harness.timing import expect

NAME = "tiebreak-bench"
KEY_MAPPING: dict[str, object] = {
    "tiebreak": {"type": "long"},
    "tiebreak2": {"type": "long", "index": False},
}


def key(identity: str) -> list[int]:
    digits = hashlib.sha256(identity.encode()).hexdigest()
    return [int(digits[:13], 16), int(digits[13:26], 16)]


def server_url() -> str:
    urls = os.environ.get("TIEBREAK_TEST_URLS", "").split()
    if not urls:
        raise SetupError("there is no server; install micromamba, or set TIEBREAK_TEST_URLS")
    return urls[0]


def call(method: str, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    headers = {"content-type": "application/json"}
    request = Request(server_url() + path, data, headers, method=method)
    with build_opener(ProxyHandler({})).open(request) as reply:
        return json.load(reply)


@dataclass(frozen=True)
class Index:
    properties: dict[str, object]
    documents: int

    @property
    def url(self) -> str:
        return f"{server_url()}/{NAME}"

    def delete(self) -> None:
        call("DELETE", f"/{NAME}?ignore_unavailable=true")

    def reset(self) -> None:
        self.delete()
        settings = {"number_of_shards": 2, "number_of_replicas": 0}
        mappings = {"dynamic": "strict", "properties": self.properties}
        call("PUT", f"/{NAME}", {"settings": settings, "mappings": mappings})

    def check_count(self) -> None:
        call("POST", f"/{NAME}/_refresh")
        expect("documents", call("GET", f"/{NAME}/_count")["count"], self.documents)

    def check_keys(self, key_sum: int) -> None:
        self.check_count()
        script = "doc['tiebreak'].value % 1000 + doc['tiebreak2'].value % 1000"
        body = {"size": 0, "aggs": {"keys": {"sum": {"script": script}}}}
        reply = call("POST", f"/{NAME}/_search?allow_partial_search_results=false", body)
        expect("checksum of the keys", reply["aggregations"]["keys"]["value"], key_sum)
