"""The servers, and the index that the contenders take turns on."""

import hashlib
import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from compare.harness.runner import Case
from compare.harness.setup import ROOT, Bench, SetupError
from compare.harness.tables import Table
from compare.harness.timing import expect

NAME = "tiebreak-bench"
KEY_MAPPING: dict[str, object] = {
    "tiebreak": {"type": "long"},
    "tiebreak2": {"type": "long", "index": False},
}


def key(identity: str) -> list[int]:
    digits = hashlib.sha256(identity.encode()).hexdigest()
    return [int(digits[:13], 16), int(digits[13:26], 16)]


def _start_servers(bench: Bench) -> None:
    """Starts those that the environment does not name, and names them there."""
    if os.environ.get("TIEBREAK_TEST_URLS") and os.environ.get("TIEBREAK_TEST_MONGODB"):
        return
    defaults = {"TIEBREAK_TEST_VERSIONS": "3.5.0", "OPENSEARCH_JAVA_OPTS": "-Xms4g -Xmx4g"}
    # The servers stop when this script ends, which it does when its input is closed.
    script = 'echo "$TIEBREAK_TEST_URLS"; echo "$TIEBREAK_TEST_MONGODB"; cat'
    servers = subprocess.Popen(
        [ROOT / "scripts/with-servers", "bash", "-c", script],
        env=defaults | dict(os.environ) | {"TIEBREAK_TEST_NODES": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    bench.cleanup.enter_context(servers)
    assert servers.stdout
    for variable in ("TIEBREAK_TEST_URLS", "TIEBREAK_TEST_MONGODB"):
        os.environ[variable] = servers.stdout.readline().strip()


def with_servers(cases: Mapping[str, Case]) -> dict[str, Case]:
    def run(case: Case, bench: Bench) -> Table | str:
        _start_servers(bench)
        return case(bench)

    return {name: partial(run, case) for name, case in cases.items()}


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
    name: str = NAME

    @property
    def url(self) -> str:
        return f"{server_url()}/{self.name}"

    def delete(self) -> None:
        call("DELETE", f"/{self.name}?ignore_unavailable=true")

    def reset(self) -> None:
        self.delete()
        self.create(self.name)

    def create(self, name: str) -> None:
        settings = {"number_of_shards": 2, "number_of_replicas": 0}
        mappings = {"dynamic": "strict", "properties": self.properties}
        call("PUT", f"/{name}", {"settings": settings, "mappings": mappings})

    def check_count(self) -> None:
        call("POST", f"/{self.name}/_refresh")
        expect("documents", call("GET", f"/{self.name}/_count")["count"], self.documents)

    def check_keys(self, key_sum: int) -> None:
        self.check_count()
        script = "doc['tiebreak'].value % 1000 + doc['tiebreak2'].value % 1000"
        body = {"size": 0, "aggs": {"keys": {"sum": {"script": script}}}}
        reply = call("POST", f"/{self.name}/_search?allow_partial_search_results=false", body)
        expect("checksum of the keys", reply["aggregations"]["keys"]["value"], key_sum)
