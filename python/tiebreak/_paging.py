"""Pages and scans through the user's own client."""

from collections.abc import AsyncGenerator, Generator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias, TypedDict, Unpack

from tiebreak import _native
from tiebreak._clients import Client
from tiebreak._names import Names, as_tuple

Hit: TypeAlias = dict[str, Any]
Body: TypeAlias = Mapping[str, Any] | str | None

_SCAN_SIZE = 1000
_COUNT_CAP = 10_000


@dataclass(frozen=True)
class Page:
    """Hits in sort order, as the server gave them, and the cursors of the pages on each side.

    `next` is None on the last page, and `previous` on the first. A cursor is safe to put in a URL.
    """

    hits: list[Hit]
    next: str | None
    previous: str | None
    aggregations: dict[str, Any] | None = None


@dataclass(frozen=True)
class Total:
    """The number of matches, or a lower bound where counting stopped."""

    value: int
    relation: Literal["exact", "at_least"]


class Options(TypedDict, total=False):
    tiebreaker: Names
    secret: str | bytes | None
    keep_alive: int | None
    server: str | None


class _BasePager:
    _IS_ASYNC: ClassVar[bool]

    def __init__(
        self,
        client: object,
        index: Names,
        body: Body = None,
        *,
        tiebreaker: Names = (),
        secret: str | bytes | None = None,
        keep_alive: int | None = None,
        server: str | None = None,
    ) -> None:
        self._client = Client(client)
        if self._client.is_async and not self._IS_ASYNC:
            raise TypeError("the client is async; use AsyncPager or async_scan")
        if self._IS_ASYNC and not self._client.is_async:
            raise TypeError("the client is not async; use Pager or scan")
        if not isinstance(body, str):
            body = self._client.to_json({} if body is None else dict(body))
        self._session = _native.Session(
            ",".join(as_tuple(index)),
            body,
            as_tuple(tiebreaker),
            secret.encode() if isinstance(secret, str) else secret,
            keep_alive,
            server,
        )


class Pager(_BasePager):
    """Pages through the matches of a search `body`, and skips or repeats none where sorts tie.

    `client` is an `OpenSearch` or an `Elasticsearch`, and `index` an index, alias, pattern or data
    stream. Cursors are interchangeable with those of `tiebreak page` on the same index and body.

    The first call also reads the mapping, so keep a pager for as long as that stays the same. It
    holds no position, and can be shared between threads.

    - `tiebreaker`: unique fields that never change, to end the sort in place of the key.
    - `secret`: 16 bytes or more. Cursors are signed with it, and any others are refused.
    - `keep_alive`: the seconds that a point in time outlives each request; 300 by default.
    - `server`: such as "opensearch:2.19", for an account that may not ask the server what it is.
    """

    _IS_ASYNC = False

    def page(
        self, size: int | None = None, cursor: str | None = None, *, last: bool = False
    ) -> Page:
        """The first page, the `last`, or the one that a `next` or `previous` leads to.

        `size` defaults to the body's, else 10.
        """
        return Page(**self._client.run(self._session.page(size, cursor, last)))

    def count(self, cap: int = _COUNT_CAP) -> Total:
        """The number of matches: exact up to `cap`, and beyond it a lower bound."""
        return Total(**self._client.run(self._session.count_up_to(cap)))

    def close(self, cursor: str) -> None:
        """Ends the walk that `cursor` belongs to, freeing its point in time if it has one."""
        self._client.run(self._session.close(cursor))

    def scan(self, size: int = _SCAN_SIZE) -> Generator[Hit, None, None]:
        """Every hit, as `tiebreak.scan` gives them."""
        scan = self._session.scan(size)
        try:
            while (hits := self._client.run(scan.next_batch())) is not None:
                yield from hits
        finally:
            self._client.run(scan.close())


class AsyncPager(_BasePager):
    """A `Pager` for an `AsyncOpenSearch` or an `AsyncElasticsearch`."""

    _IS_ASYNC = True

    async def page(
        self, size: int | None = None, cursor: str | None = None, *, last: bool = False
    ) -> Page:
        """As `Pager.page`."""
        return Page(**await self._client.run_async(self._session.page(size, cursor, last)))

    async def count(self, cap: int = _COUNT_CAP) -> Total:
        """As `Pager.count`."""
        return Total(**await self._client.run_async(self._session.count_up_to(cap)))

    async def close(self, cursor: str) -> None:
        """As `Pager.close`."""
        await self._client.run_async(self._session.close(cursor))

    async def scan(self, size: int = _SCAN_SIZE) -> AsyncGenerator[Hit, None]:
        """Every hit, as `tiebreak.async_scan` gives them."""
        scan = self._session.scan(size)
        try:
            while (hits := await self._client.run_async(scan.next_batch())) is not None:
                for hit in hits:
                    yield hit
        finally:
            await self._client.run_async(scan.close())


def scan(
    client: object,
    index: Names,
    body: Body = None,
    *,
    size: int = _SCAN_SIZE,
    **options: Unpack[Options],
) -> Generator[Hit, None, None]:
    """Every match exactly once, in the order of the body's sort, or else an exception.

    It fetches `size` hits at a time, and at the end checks their number against the server's count.
    The other arguments are those of `Pager`.
    """
    return Pager(client, index, body, **options).scan(size)


def async_scan(
    client: object,
    index: Names,
    body: Body = None,
    *,
    size: int = _SCAN_SIZE,
    **options: Unpack[Options],
) -> AsyncGenerator[Hit, None]:
    """As `scan`, for an async client."""
    return AsyncPager(client, index, body, **options).scan(size)
