"""Numbered pages at any depth, beside the first page and beside MongoDB's `skip`."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pymongo import MongoClient

from compare.cluster.server import KEY_MAPPING, NAME, call, key, server_url
from compare.harness.runner import Case
from compare.harness.setup import Bench, SetupError, build, conda_program, output_of, save
from compare.harness.tables import SPEED, Row, Table, Target, at_least, at_most, ratio
from compare.harness.timing import Argv, Contender, expect, race

# As in page_reader.rs.
SORT, SIZE = "total:desc", 100
SPACING = 1000
MONGO_TOOLS = "100.13.0"


def _programs(bench: Bench) -> dict[str, Path]:
    reader = build("page-reader", "--features", "mongodb", "--example", "page-reader")
    return {"tiebreak": bench.binary, "page-reader": reader}


@dataclass(frozen=True)
class Entry:
    contender: Contender
    pages: int = 1


@dataclass(frozen=True)
class Server:
    """Loaded orders, and the ways of reading them."""

    programs: dict[str, Path]
    source: Sequence[str]
    # In the order of the sort, worked out here.
    ids: list[str]
    index: Path
    repeats: int

    @property
    def last(self) -> int:
        return -(-len(self.ids) // SIZE)

    @property
    def furthest(self) -> int:
        """A late page that lies halfway between two anchors."""
        return max(1, (self.last * 99 // 100) // 10 * 10 - SPACING // SIZE // 2 + 1)

    def _check(self, number: int, ids: list[str]) -> None:
        expect(f"page {number}", ids, self.ids[(number - 1) * SIZE : number * SIZE])

    def reader(self, way: str, number: int, times: int) -> Argv:
        program = self.programs["page-reader"]
        return [program, self.source[0], self.index, way, str(number), str(times)]

    def library(self, name: str, way: str, number: int, times: int | None = None) -> Entry:
        times = times or self.repeats
        argv = self.reader(way, number, times)
        name = f"library: {name} × {times:,}"
        return Entry(Contender(name, argv, lambda out: self._check(number, out.split())), times)

    def command(self, name: str, number: int, *flags: str | Path) -> Entry:
        def check(printed: str) -> None:
            page = json.loads(printed)
            self._check(number, [hit["_id"] for hit in page["hits"]])
            if (total := page.get("total")) and total["relation"] == "estimate":
                is_near = abs(total["value"] - len(self.ids)) <= 2 * total["error"]
                expect("the total is near the truth", is_near, True)

        argv: Argv = [self.programs["tiebreak"], "page", *self.source, "--sort", SORT]
        argv = [*argv, "--size", str(SIZE), "--page", str(number), *flags]
        return Entry(Contender(f"command: {name}", argv, check))


def _table(bench: Bench, title: str, server: Server, skips: Sequence[int]) -> Table:
    last, furthest, scratch = server.last, server.furthest, server.index.with_name("built")
    kept = ("--page-index", server.index)
    building = server.command("build the page index", 1, "--page-index", scratch).contender
    entries = [
        server.library("first page", "index", 1),
        server.library("last page", "index", last),
        server.library(f"page {furthest:,}, furthest from an anchor", "index", furthest),
        server.library("last page and staleness check", "checked", last),
        server.library("middle page with no page index", "walk", (last + 1) // 2, 1),
        server.command("first page", 1, *kept),
        server.command("last page", last, *kept),
        server.command("last page and --total", last, *kept, "--total"),
        Entry(Contender(building.name, building.argv, building.check, output=scratch)),
        *(server.library(f"page {number:,} by skip", "skip", number, 3) for number in skips),
    ]
    # This builds the index, and lets the server's caches and compiler settle.
    output_of(entries[5].contender.argv)
    race([entry.contender for entry in entries[:4]], 2)
    timings = race([entry.contender for entry in entries], bench.runs)
    each = [ratio(t.seconds, entry.pages) for t, entry in zip(timings, entries, strict=True)]

    size = server.index.stat().st_size
    targets: dict[int, list[Target]] = {
        1: [at_most(ratio(each[1], each[0]), 2)],
        6: [at_most(ratio(each[6], each[5]), 2, "× the command's first")],
        8: [at_most(size / len(server.ids), 0.1, " B a document")],
    }
    notes = [f"The page index takes {size:,} B: {size / len(server.ids):.3f} B a document."]
    for at, number in enumerate(skips):
        faster = ratio(each[9 + at], each[1 + at])
        targets.setdefault(1 + at, []).append(at_least(faster, 100, "× skip's speed"))
        notes.append(f"Page {number:,} comes {faster or 0:,.0f}× as fast as by `skip`.")
    rows = [
        Row(timing, ratio(each[at], each[0]), targets.get(at, ()))
        for at, timing in enumerate(timings)
    ]
    title = f"Pages of {SIZE} from {len(server.ids):,} orders in {title}"
    return Table(title, "Time a page ÷ first's", rows, [" ".join(notes)])


def _orders(bench: Bench, folder: Path) -> Path:
    return save(bench.generator("documents", bench.scaled(1_000_000)), folder / "orders.ndjson")


def _sorted_ids(orders: Path, tiebreaker: Callable[[str], Any]) -> list[str]:
    with orders.open() as lines:
        places = [(-o["total"], tiebreaker(o["id"]), o["id"]) for o in map(json.loads, lines)]
    return [identity for *_, identity in sorted(places)]


def opensearch(bench: Bench) -> Table:
    programs, url = _programs(bench), f"{server_url()}/{NAME}"
    bench.versions["OpenSearch"] = call("GET", "/")["version"]["number"]
    mappings = {"dynamic": False, "properties": {"total": {"type": "double"}} | KEY_MAPPING}
    settings = {"number_of_shards": 2, "number_of_replicas": 0}
    call("PUT", f"/{NAME}", {"settings": settings, "mappings": mappings})
    try:
        with bench.scratch(1e9 * bench.scale) as folder:
            orders = _orders(bench, folder)
            output_of([programs["tiebreak"], "load", orders, "--to", url])
            call("POST", f"/{NAME}/_refresh")
            server = Server(programs, [url], _sorted_ids(orders, key), folder / "pages", 50)
            return _table(bench, "OpenSearch", server, [])
    finally:
        call("DELETE", f"/{NAME}")


@contextmanager
def _collection(bench: Bench) -> Iterator[tuple[list[str], Path]]:
    """Loads the orders into MongoDB. Gives the arguments that name them, and their file."""
    address = os.environ.get("TIEBREAK_TEST_MONGODB")
    if not address:
        raise SetupError("there is no MongoDB; install micromamba, or set TIEBREAK_TEST_MONGODB")
    client: Any = MongoClient(address)
    bench.versions["MongoDB"] = client.server_info()["version"]
    collection = client[NAME].orders
    try:
        with bench.scratch(1e9 * bench.scale) as folder:
            orders = _orders(bench, folder)
            with orders.open() as lines:
                documents = ({"_id": o.pop("id")} | o for o in map(json.loads, lines))
                while batch := list(islice(documents, 20_000)):
                    collection.insert_many(batch)
            collection.create_index([("total", -1), ("_id", 1)])
            client.admin.command("fsync")
            yield [f"{address.rstrip('/')}/{NAME}", "--collection", "orders"], orders
    finally:
        client.drop_database(NAME)


def mongodb(bench: Bench) -> Table:
    programs = _programs(bench)
    with _collection(bench) as (source, orders):
        server = Server(programs, source, _sorted_ids(orders, str), orders.with_name("pages"), 1000)
        table = _table(bench, "MongoDB", server, [server.last, server.furthest])
        table.rows.append(_explained(server))
        return table


def _explained(server: Server) -> Row:
    def check(printed: str) -> None:
        expect("a blocking sort", '"SORT"' in printed, False)
        keys = [plan["executionStats"]["totalKeysExamined"] for plan in json.loads(printed)]
        expect("keys examined each way", keys, [SIZE + 2] * 2)

    name = f"`explain` of the pages around the middle: {SIZE + 2} keys each"
    [timing] = race([Contender(name, server.reader("explain", server.last // 2, 1), check)], 1)
    return Row(timing, None, [Target("no blocking sort", timing.error is None)])


def mongodb_export(bench: Bench) -> Table:
    mongoexport = conda_program("mongo-tools", MONGO_TOOLS, "mongoexport")
    bench.versions["mongoexport"] = MONGO_TOOLS
    with _collection(bench) as (source, orders):
        ids, output = sorted(_sorted_ids(orders, str)), orders.with_name("export.ndjson")

        def check(_: str) -> None:
            with output.open() as lines:
                found = sorted(line.split('"', 4)[3] for line in lines)
            expect("every id once", found == ids, True)

        contenders = [
            Contender(
                "tiebreak export", [bench.binary, "export", *source, "-o", output], check, output
            ),
            Contender("mongoexport", [mongoexport, *source, "-o", output], check, output),
        ]
        ours, peer = race(contenders, bench.runs)
    speed = ratio(peer.seconds, ours.seconds)
    rows = [Row(ours, speed, [at_least(speed, 2)]), Row(peer, 1.0)]
    return Table(f"Exporting {len(ids):,} orders from MongoDB", SPEED, rows)


CASES: dict[str, Case] = {
    "opensearch": opensearch,
    "mongodb": mongodb,
    "mongodb-export": mongodb_export,
}
