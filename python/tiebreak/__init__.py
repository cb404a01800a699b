"""Unique sort keys, and paging that skips no document, for Elasticsearch and OpenSearch.

>>> import tiebreak
>>> tiebreak.stamp({"id": "order-1"})
{'id': 'order-1', 'tiebreak': 205600656289062, 'tiebreak2': 2687293316269060}

`stamp`, `stamp_actions` and `keys` add the key to data on its way in. `Pager` and `scan` read it
back through your own client, and `AsyncPager` and `async_scan` through an async one.
"""

from tiebreak._ids import Id
from tiebreak._native import Keys, __version__
from tiebreak._paging import AsyncPager, Hit, Page, Pager, Total, async_scan, scan
from tiebreak._report import report
from tiebreak._stamping import Stamper, key, keys, stamp, stamp_actions
from tiebreak.errors import (
    BadDocumentError,
    BadIdError,
    BadOptionError,
    BadSearchError,
    CursorError,
    Error,
    ExpiredError,
    IncompleteError,
    KeyDiffersError,
    ServerError,
)

__all__ = [
    "AsyncPager",
    "BadDocumentError",
    "BadIdError",
    "BadOptionError",
    "BadSearchError",
    "CursorError",
    "Error",
    "ExpiredError",
    "Hit",
    "Id",
    "IncompleteError",
    "KeyDiffersError",
    "Keys",
    "Page",
    "Pager",
    "ServerError",
    "Stamper",
    "Total",
    "__version__",
    "async_scan",
    "key",
    "keys",
    "report",
    "scan",
    "stamp",
    "stamp_actions",
]
