"""What the tests share: a reference for keys, sample orders, and a proxy before the real server."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

import pytest

ROOT = Path(__file__).resolve().parents[2]
ORDERS = 57


def reference_key(identity: str) -> tuple[int, int]:
    digits = hashlib.sha256(identity.encode()).hexdigest()
    return int(digits[:13], 16), int(digits[13:26], 16)


def reference_fields(identity: str) -> dict[str, int]:
    return dict(zip(("tiebreak", "tiebreak2"), reference_key(identity), strict=True))


def order(number: int) -> dict[str, Any]:
    """Totals tie, and a double cannot tell the serials apart."""
    return {"id": f"order-{number}", "total": number % 3, "serial": 2**62 + number % 5}


def ids_by(field: str) -> list[str]:
    """The ids of the orders, by `field` descending and then by key."""
    orders = map(order, range(ORDERS))
    ordered = sorted(orders, key=lambda each: (-each[field], reference_key(each["id"])))
    return [each["id"] for each in ordered]


def command(*arguments: str, stdin: str = "") -> Any:
    """The JSON that the wheel's own command prints."""
    program = Path(sys.executable).with_name("tiebreak")
    done = subprocess.run([program, *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def skip(reason: str) -> NoReturn:
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI may not skip: {reason}")
    pytest.skip(reason)


@dataclass
class Exchange:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes
    status: int
    reply: bytes


class Proxy(ThreadingHTTPServer):
    """Records each exchange with a server, and lets `tamper` change its reply.

    It also adds the header without which elasticsearch-py refuses a server, and takes that client's
    media types for plain JSON.
    """

    def __init__(self, server: str) -> None:
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.upstream = urlsplit(server).netloc
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.exchanges: list[Exchange] = []
        self.tamper: Callable[[Exchange], None] = lambda _: None


class _Forwarder(BaseHTTPRequestHandler):
    server: Proxy

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        upstream = HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, body, {"content-type": "application/json"})
        reply = upstream.getresponse()
        headers = {name.lower(): value for name, value in self.headers.items()}
        exchange = Exchange(self.command, self.path, headers, body, reply.status, reply.read())
        upstream.close()
        self.server.tamper(exchange)
        self.server.exchanges.append(exchange)
        self.send_response(exchange.status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(exchange.reply)))
        self.send_header("x-elastic-product", "Elasticsearch")
        self.end_headers()
        self.wfile.write(exchange.reply)

    do_DELETE = do_GET = do_POST = do_PUT = forward

    def log_message(self, format: str, *arguments: Any) -> None:
        """The tests read `exchanges` instead."""
