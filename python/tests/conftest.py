"""The real servers, each with an index of orders."""

import os
import threading
from collections.abc import Iterator

import pytest
from opensearchpy import OpenSearch, helpers
from support import ORDERS, Proxy, order, skip

import tiebreak

URLS = os.environ.get("TIEBREAK_TEST_URLS", "").split()


@pytest.fixture(scope="session", params=URLS or [""])
def server(request: pytest.FixtureRequest) -> str:
    if not request.param:
        skip("this needs TIEBREAK_TEST_URLS; run scripts/test")
    return str(request.param)


@pytest.fixture(scope="session")
def index(server: str) -> Iterator[str]:
    name = f"python-{os.getpid()}-orders"
    with OpenSearch(server, timeout=60) as client:
        client.indices.create(index=name, body={"settings": {"number_of_shards": 2}})
        try:
            actions = ({"_id": f"order-{n}", "_source": order(n)} for n in range(ORDERS))
            helpers.bulk(client, tiebreak.stamp_actions(actions), index=name, refresh=True)
            yield name
        finally:
            client.indices.delete(index=name)


@pytest.fixture
def proxy(server: str) -> Iterator[Proxy]:
    with Proxy(server) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()
