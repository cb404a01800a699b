"""What the key costs in a cluster, against a keyword copy of the id and against no field at all."""

import json
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from compare.cluster.server import KEY_MAPPING, NAME, Index, call, key
from compare.cluster.turns import Turn, take_turns
from compare.cluster.workloads import mapped, with_key, write_bodies
from compare.harness.setup import Bench, output_of
from compare.harness.tables import Row, Table, markdown_table, ratio
from compare.harness.timing import Contender, expect

RUNS = 3
PAGE = 100
# Spread evenly over the order. As many again come first, to warm the server.
PAGES = 40

# The status of each document, and its text without the id.
Documents = dict[str, tuple[str, str]]


@dataclass
class Tiebreaker:
    name: str
    mapping: dict[str, object]
    fields: list[str]
    # From an id to its values in those fields.
    values: Callable[[str], Sequence[int | str]]
    # From a document and its id to the document with those fields.
    add: Callable[[str, str], str]
    disk_bytes: int = 0
    page_seconds: list[float] = field(default_factory=list)


def _with_copy(document: str, identity: str) -> str:
    return f'{document[:-1]},"id":"{identity}"}}'


def _median_page(sort: list[str], rows: list[tuple[list[int | str], str]]) -> float:
    """Times `search_after` from all over the order. Each row is the sort values and the id."""
    rows.sort()
    starts = range(0, len(rows) - 1, max(1, len(rows) // (2 * PAGES)))
    seconds = []
    for at in [*starts[::2], *starts[1::2]]:
        body = {"size": PAGE, "sort": sort, "search_after": rows[at][0], "track_total_hits": False}
        start = time.perf_counter()
        hits = call("POST", f"/{NAME}/_search", body)["hits"]["hits"]
        seconds.append(time.perf_counter() - start)
        wanted = [identity for _, identity in rows[at + 1 : at + 1 + PAGE]]
        expect("the page", [hit["_id"] for hit in hits], wanted)
    return statistics.median(seconds[len(seconds) // 2 :])


def _measure(tiebreaker: Tiebreaker, documents: Documents) -> None:
    call("POST", f"/{NAME}/_forcemerge?max_num_segments=1")
    call("POST", f"/{NAME}/_refresh")
    stats = call("GET", f"/{NAME}/_stats/segments?include_segment_file_sizes")["_all"]
    files = stats["primaries"]["segments"]["file_sizes"].values()
    tiebreaker.disk_bytes = sum(file["size_in_bytes"] for file in files)
    alone = [(list(tiebreaker.values(identity)), identity) for identity in documents]
    second = [([documents[identity][0], *values], identity) for values, identity in alone]
    tiebreaker.page_seconds = [
        _median_page(["status", *tiebreaker.fields], second),
        _median_page(tiebreaker.fields, alone),
    ]


def _turn(tiebreaker: Tiebreaker, documents: Documents, folder: Path) -> Turn:
    properties = mapped(date="created_at", keyword="status", double="total", text="note")
    index = Index(properties | tiebreaker.mapping, len(documents))
    texts = ((name, tiebreaker.add(text, name)) for name, (_, text) in documents.items())

    def check(_: str) -> None:
        index.check_count()
        if not tiebreaker.page_seconds:
            _measure(tiebreaker, documents)

    argv = write_bodies(folder / tiebreaker.fields[0], texts, index)
    return Turn(index.reset, Contender(tiebreaker.name, argv, check), RUNS)


def run(bench: Bench) -> Table:
    count = bench.scaled(500_000)
    documents: Documents = {}
    for line in output_of(bench.generator("documents", count, "--bytes", "160")).splitlines():
        document = json.loads(line)
        identity = document.pop("id")
        text = json.dumps(document, separators=(",", ":"), ensure_ascii=False)
        documents[identity] = (document["status"], text)
    tiebreakers = [
        Tiebreaker("no field; sort on `_id`", {}, ["_id"], lambda id: [id], lambda text, _: text),
        Tiebreaker(
            "keyword copy of the id", mapped(keyword="id"), ["id"], lambda id: [id], _with_copy
        ),
        Tiebreaker("tiebreak key", KEY_MAPPING, list(KEY_MAPPING), key, with_key),
    ]
    with bench.scratch(1500 * count) as folder:
        try:
            timings = take_turns(bench, [_turn(each, documents, folder) for each in tiebreakers])
        finally:
            Index({}, 0).delete()

    def cells(tiebreaker: Tiebreaker) -> list[str]:
        extra = (tiebreaker.disk_bytes - tiebreakers[0].disk_bytes) / count
        pages = (f"{seconds * 1000:.1f} ms" for seconds in tiebreaker.page_seconds)
        return [
            tiebreaker.name,
            f"{tiebreaker.disk_bytes / count:.0f} B",
            f"{extra:+.0f} B",
            *pages,
        ]

    header = ["Tiebreaker", "Disk a document", "Extra", "Page, after `status`", "Page, alone"]
    notes = [
        markdown_table(header, map(cells, tiebreakers), numeric=range(1, 5)),
        "Times are of sending pre-built bodies. Disk and pages are measured with each of the two"
        f" shards merged to one segment. A page has {PAGE} hits, and its time is the median of"
        f" {PAGES}. `status` has four values.",
    ]
    rows = [Row(timing, ratio(timing.seconds, timings[0].seconds)) for timing in timings]
    measured = not any(timing.error for timing in timings)
    title = f"the cost of a tiebreaker, {count:,} orders with UUID ids"
    return Table(title, "Load time ÷ no field's", rows, notes if measured else [])
