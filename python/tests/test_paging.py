"""Pages and scans through each of the four clients, against the real servers."""

import asyncio
import inspect
import json
from collections.abc import Iterator
from datetime import date
from typing import Any

import elasticsearch
import opensearchpy
import pytest
from support import ORDERS, Exchange, Proxy, command, ids_by

import tiebreak

BY_TOTAL = {"sort": [{"total": "desc"}]}
LOGIN = ("reader", "secret")


class RoundingOpenSearch(opensearchpy.JSONSerializer):
    def loads(self, s: str) -> Any:
        return json.loads(s, parse_int=float)


class RoundingElasticsearch(elasticsearch.serializer.JsonSerializer):
    def json_loads(self, data: bytes) -> Any:
        return json.loads(data, parse_int=float)


class User:
    """A client that reads integers as doubles, with one way to call blocking and async pagers."""

    def __init__(self, kind: Any, url: str, runner: asyncio.Runner) -> None:
        self.runner = runner
        self.is_async = kind.__name__.startswith("Async")
        if "OpenSearch" in kind.__name__:
            self.client = kind(url, http_auth=LOGIN, serializer=RoundingOpenSearch(), timeout=60)
        else:
            serializers = {"application/json": RoundingElasticsearch()}
            self.client = kind(url, basic_auth=LOGIN, serializers=serializers, request_timeout=60)

    def pager(self, *arguments: Any, **options: Any) -> Any:
        kind = tiebreak.AsyncPager if self.is_async else tiebreak.Pager
        return kind(self.client, *arguments, **options)

    def wait(self, result: Any) -> Any:
        async def finish() -> Any:
            return await result

        return self.runner.run(finish()) if inspect.isawaitable(result) else result

    def scan(self, *arguments: Any, **options: Any) -> Iterator[tiebreak.Hit]:
        if not self.is_async:
            yield from tiebreak.scan(self.client, *arguments, **options)
            return
        hits = tiebreak.async_scan(self.client, *arguments, **options)
        try:
            while hit := self.wait(anext(hits, None)):
                yield hit
        finally:
            self.wait(hits.aclose())


@pytest.fixture(
    params=[
        opensearchpy.OpenSearch,
        opensearchpy.AsyncOpenSearch,
        elasticsearch.Elasticsearch,
        elasticsearch.AsyncElasticsearch,
    ]
)
def user(request: pytest.FixtureRequest, proxy: Proxy) -> Iterator[User]:
    with asyncio.Runner() as runner:
        user = User(request.param, proxy.url, runner)
        yield user
        user.wait(user.client.close())


def ids(hits: Any) -> list[str]:
    return [hit["_id"] for hit in hits]


def is_later_page(exchange: Exchange) -> bool:
    return b"search_after" in exchange.body


def test_pages_lead_both_ways_with_exact_sort_values(user: User, index: str, proxy: Proxy) -> None:
    pager = user.pager(index, {"sort": [{"serial": "desc"}], "size": 20})
    pages = [user.wait(pager.page())]
    while pages[-1].next:
        pages.append(user.wait(pager.page(cursor=pages[-1].next)))
    assert ids(hit for page in pages for hit in page.hits) == ids_by("serial")
    assert pages[0].hits[0]["_source"]["serial"] == 2**62 + 4
    assert (len(pages), pages[0].previous) == (3, None)
    assert user.wait(pager.page(cursor=pages[2].previous)).hits == pages[1].hits
    assert ids(user.wait(pager.page(5, last=True)).hits) == ids_by("serial")[-5:]
    assert user.wait(pager.count()) == tiebreak.Total(ORDERS, "exact")
    assert {each.headers["authorization"] for each in proxy.exchanges} == {
        "Basic cmVhZGVyOnNlY3JldA=="
    }
    # The client still parses its own replies.
    assert isinstance(user.wait(user.client.count(index=index))["count"], float)


def test_a_body_keeps_its_query_and_aggregations(user: User, index: str) -> None:
    body = {
        "query": {"bool": {"must_not": {"term": {"id.keyword": date(2020, 1, 2)}}}},
        "post_filter": {"term": {"total": 2}},
        "aggs": {"sum": {"sum": {"field": "total"}}},
    }
    page = user.wait(user.pager([index], body | BY_TOTAL).page(100))
    assert (ids(page.hits), page.aggregations) == (ids_by("total")[:19], {"sum": {"value": 57}})


def test_cursors_pass_to_and_from_the_command(user: User, index: str, server: str) -> None:
    secret = "0f8c2e6b1d4a7935"
    body = BY_TOTAL | {"query": {"range": {"total": {"lte": 2.5, "gte": 0}}}}
    pager = user.pager(index, body, secret=secret)
    flags = ["--body", json.dumps(body), "--cursor-secret", secret]
    first = user.wait(pager.page())
    second = command("page", f"{server}/{index}", *flags, f"--cursor={first.next}")
    third = user.wait(pager.page(cursor=second["next"]))
    assert ids(first.hits + second["hits"] + third.hits) == ids_by("total")[:30]

    unsigned = user.wait(user.pager(index, body).page()).next
    for cursor, reason in ((unsigned, "signature"), ("", "damaged"), (first.next[:-9], "damaged")):
        with pytest.raises(tiebreak.CursorError, match=reason):
            user.wait(pager.page(cursor=cursor))


def test_a_scan_survives_what_the_client_retries(user: User, index: str, proxy: Proxy) -> None:
    def fail_once(exchange: Exchange) -> None:
        if is_later_page(exchange) and not any(map(is_later_page, proxy.exchanges)):
            exchange.status, exchange.reply = 503, b"{}"

    proxy.tamper = fail_once
    assert ids(user.scan(index, BY_TOTAL, size=20)) == ids_by("total")
    assert [each.status for each in proxy.exchanges].count(503) == 1


def test_a_scan_that_misses_a_document_raises(user: User, index: str, proxy: Proxy) -> None:
    def lose_a_hit(exchange: Exchange) -> None:
        if is_later_page(exchange):
            reply = json.loads(exchange.reply)
            del reply["hits"]["hits"][3]
            exchange.reply = json.dumps(reply).encode()

    proxy.tamper = lose_a_hit
    with pytest.raises(tiebreak.IncompleteError, match=r"returned 56 documents.*counts 57"):
        list(user.scan(index, BY_TOTAL, size=40))


def test_a_point_in_time_is_freed(user: User, index: str, proxy: Proxy) -> None:
    assert sorted(ids(user.scan(index, size=25))) == sorted(ids_by("total"))
    for _ in user.scan(index, size=25):
        break
    assert [each.status for each in proxy.exchanges if each.method == "DELETE"] == [200, 200]

    pager = user.pager(index)
    cursor = user.wait(pager.page(cursor=user.wait(pager.page()).next)).next
    user.wait(pager.close(cursor))
    with pytest.raises(tiebreak.ExpiredError):
        user.wait(pager.page(cursor=cursor))


def test_each_failure_has_its_type(user: User, index: str, proxy: Proxy) -> None:
    with pytest.raises(tiebreak.BadSearchError, match="no index"):
        user.wait(user.pager(f"{index}-absent").page())
    with pytest.raises(tiebreak.BadSearchError, match="collapse"):
        user.wait(user.pager(index, {"collapse": {"field": "total"}}).page())
    with pytest.raises(tiebreak.BadOptionError, match="at least one"):
        user.wait(user.pager(index).page(-1))
    with pytest.raises(tiebreak.ServerError, match="unknown query") as raised:
        user.wait(user.pager(index, BY_TOTAL | {"query": {"nonsense": {}}}).page())
    kind = json.loads(proxy.exchanges[-1].reply)["error"]["type"]
    assert (raised.value.status, raised.value.kind) == (400, kind)
    with pytest.raises(TypeError, match="async; use"):
        (tiebreak.Pager if user.is_async else tiebreak.AsyncPager)(user.client, index)

    proxy.shutdown()
    proxy.server_close()
    with pytest.raises((opensearchpy.ConnectionError, elasticsearch.ConnectionError)):
        user.wait(user.pager(index).page())


def test_a_transport_of_the_users_own_is_used(index: str, server: str) -> None:
    class Counting(opensearchpy.Transport):
        requests = 0

        def perform_request(self, *arguments: Any, **options: Any) -> Any:
            self.requests += 1
            return super().perform_request(*arguments, **options)

    with opensearchpy.OpenSearch(server, transport_class=Counting, http_compress=True) as client:
        pager = tiebreak.Pager(client, index, BY_TOTAL)
        cursor = pager.page().next
        before = client.transport.requests
        assert ids(pager.page(cursor=cursor).hits) == ids_by("total")[10:20]
        assert client.transport.requests == before + 1


def test_the_product_check_of_elasticsearch_py_still_applies(index: str, server: str) -> None:
    class Plain(elasticsearch.Elasticsearch):
        def perform_request(self, method: str, path: str, **options: Any) -> Any:
            return super().perform_request(method, path, headers={"accept": "*/*"})

    with Plain(server) as client, pytest.raises(elasticsearch.UnsupportedProductError):
        tiebreak.Pager(client, index).page()
