"""`export` beside its peers and the server's own limit, and a page beside the bare request."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path

from compare.cluster.server import NAME, call, key, server_url
from compare.cluster.speed import ELASTICDUMP, elasticdump_program
from compare.cluster.workloads import Workload, orders, with_key
from compare.harness.runner import Case
from compare.harness.setup import Bench, build, output_of
from compare.harness.tables import (
    SPEED,
    Row,
    Table,
    at_least,
    at_most,
    fastest,
    ratio,
    speed_rows,
    within_memory,
)
from compare.harness.timing import Argv, Contender, expect, race

HERE = Path(__file__).resolve().parent
PAGE = 100


@contextmanager
def loaded(bench: Bench) -> Iterator[Workload]:
    """The orders, in a settled index."""
    bench.versions["OpenSearch"] = call("GET", "/")["version"]["number"]
    with orders(bench) as work:
        work.index.reset()
        output_of([bench.binary, "load", work.source, "--to", work.index.url])
        call("POST", f"/{NAME}/_forcemerge?max_num_segments=5")
        work.index.check_count()
        yield work


def export_of(bench: Bench, work: Workload, *flags: str) -> Contender:
    output = work.source.with_name("export.ndjson")

    def check(_: str) -> None:
        expected = (
            f'{{"_index":"{NAME}","_id":"{name}","_source":{with_key(text, name)}}}\n'
            for name, text in work.documents()
        )
        with output.open() as lines:
            expect("checksum of the lines", sum(map(hash, lines)), sum(map(hash, expected)))

    argv: Argv = [bench.binary, "export", work.index.url, "-o", output, *flags]
    return Contender(" ".join(["tiebreak export", *flags]), argv, check, output)


def export(bench: Bench) -> Table:
    bench.versions |= {
        "opensearch-py": metadata.version("opensearch-py"),
        "elasticdump": ELASTICDUMP,
    }
    with loaded(replace(bench, scale=bench.scale / 2)) as work:
        url, output = work.index.url, work.source.with_name("export.ndjson")
        ours = partial(export_of, bench, work)

        def check_ids(_: str) -> None:
            with output.open() as lines:
                ids = (json.loads(line)["_id"] for line in lines)
                expect("checksum of the ids", sum(map(hash, ids)), sum(map(hash, work.ids)))

        limit = Contender(
            "scrolls read and thrown away",
            [sys.executable, HERE / "drain_scrolls.py", url, "2"],
            lambda printed: expect("hits", int(printed), len(work.ids)),
        )
        scan: Argv = [sys.executable, HERE / "scan_with_opensearch_py.py", url, output]
        dump: Argv = [elasticdump_program(), f"--input={url}", f"--output={output}"]
        peers = [
            Contender("opensearch-py scan", scan, check_ids, output),
            Contender("elasticdump", [*dump, "--limit=10000", "--quiet"], check_ids, output),
        ]
        # The server's compiler needs a few million documents to settle.
        race([ours(), limit], 3)
        others = [ours("--strategy", "scroll"), ours("--resume"), limit, *peers]
        default, *rest = race([ours(), *others], bench.runs or 3)
    peer = fastest(rest[-2:])
    speed = ratio(peer, default.seconds)
    first = Row(default, speed, [at_least(speed, 3), within_memory(default, 128)])
    return Table(f"Exporting {work.title}", SPEED, [first, *speed_rows(rest, peer)])


def resume(bench: Bench) -> Table:
    """The other jobs that read a whole index, beside a plain export."""
    with loaded(bench) as work:
        index = work.source.with_name("pages")
        page: Argv = [bench.binary, "page", work.index.url, "--sort", "total:desc", "--page", "1"]

        def check_total(printed: str) -> None:
            expect("documents", json.loads(printed)["total"]["value"], len(work.ids))

        build_index: Argv = [*page, "--page-index", index, "--total"]
        contenders = [
            export_of(bench, work),
            export_of(bench, work, "--resume"),
            Contender("tiebreak page, building a page index", build_index, check_total, index),
        ]
        race(contenders, 1)
        plain, *others = race(contenders, bench.runs or 3)
    rows = [Row(plain, 1.0)]
    for timing, limit in zip(others, (2, 2.5), strict=True):
        cost = ratio(timing.seconds, plain.seconds)
        rows.append(Row(timing, cost, [at_most(cost, limit)]))
    return Table(f"Reading all of {work.title}", "Time ÷ export's", rows)


def _check_walk(work: Workload, hits: int) -> Callable[[str], None]:
    """The last hit must be the one that a sort in memory puts there."""
    by_key = sorted(work.documents(), key=lambda pair: key(pair[0]))
    newest = sorted(by_key, key=lambda pair: json.loads(pair[1])["created_at"], reverse=True)
    return lambda printed: expect("hits and last id", printed, f"{hits} {newest[hits - 1][0]}\n")


def page(bench: Bench) -> Table:
    program = build("page-walk", "--features", "mongodb", "--example", "page-walk")
    pages = bench.scaled(50)
    with loaded(replace(bench, scale=bench.scale / 2)) as work:
        check = _check_walk(work, pages * PAGE)
        contenders = [
            Contender(name, [program, way, server_url(), NAME, str(pages)], check)
            for name, way in [("Pager", "library"), ("bare requests, not parsed", "bare")]
        ]
        race(contenders, 3)
        library, bare = race(contenders, bench.runs or 7)
    cost = ratio(library.seconds, bare.seconds)
    rows = [Row(library, cost, [at_most(cost, 1.1)]), Row(bare, 1.0)]
    return Table(f"{pages:,} pages of {PAGE}, by date, in {work.title}", "Time ÷ bare", rows)


CASES: dict[str, Case] = {"export": export, "resume": resume, "page": page}
