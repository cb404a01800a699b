"""`load` beside its peers and the server's own limit, and `backfill` beside `load`."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from importlib import metadata
from pathlib import Path

from compare.cluster.turns import Turn, take_turns
from compare.cluster.workloads import BATCH, Workload, cities, orders
from compare.harness.runner import Case
from compare.harness.setup import TARGET, Bench, output_of, require
from compare.harness.tables import SPEED, Row, Table, at_least, at_most, fastest, ratio, speed_rows
from compare.harness.timing import Argv, Contender

ELASTICDUMP = "6.125.1"

Source = Callable[[Bench], AbstractContextManager[Workload]]


def elasticdump_program() -> Path:
    prefix = TARGET / "npm" / f"elasticdump-{ELASTICDUMP}"
    program = prefix / "node_modules/.bin/elasticdump"
    if not program.exists():
        npm = require("npm", "it is needed to fetch elasticdump")
        output_of([npm, "install", "--silent", "--prefix", prefix, f"elasticdump@{ELASTICDUMP}"])
    return program


def _stamping(work: Workload, name: str, argv: Argv) -> Contender:
    return Contender(name, argv, lambda _: work.index.check_keys(work.key_sum))


def _load(bench: Bench, work: Workload, runs: int) -> Turn:
    argv: Argv = [bench.binary, "load", work.source, "--id", work.id_field, "--to", work.index.url]
    return Turn(work.index.reset, _stamping(work, "tiebreak load", argv), runs)


def load(source: Source, runs: int, bench: Bench) -> Table:
    bench.versions["opensearch-py"] = metadata.version("opensearch-py")
    bench.versions["elasticdump"] = ELASTICDUMP
    with source(bench) as work:
        index = work.index

        def peer(name: str, argv: Argv, runs: int) -> Turn:
            contender = Contender(f"{name} (no key)", argv, lambda _: index.check_count())
            return Turn(index.reset, contender, runs)

        bodies = _stamping(work, "pre-built stamped bodies", work.stamped_bodies())
        script = Path(__file__).with_name("with_opensearch_py.py")
        python: Argv = [sys.executable, script, index.url, work.source, work.id_field]
        dump: Argv = [elasticdump_program(), f"--input={work.hits()}", f"--output={index.url}"]
        turns = [
            _load(bench, work, runs),
            Turn(index.reset, bodies, runs),
            peer("opensearch-py parallel_bulk", python, (runs + 1) // 2),
            peer("elasticdump", [*dump, f"--limit={BATCH}", "--noRefresh", "--quiet"], 1),
        ]
        ours, limit, *peers = take_turns(bench, turns)
    speed, over_limit = ratio(fastest(peers), ours.seconds), ratio(ours.seconds, limit.seconds)
    targets = [at_least(speed, 3), at_most(over_limit, 1.15, "× the bodies' time")]
    rows = [Row(ours, speed, targets), *speed_rows([limit, *peers], fastest(peers))]
    notes = []
    if ours.seconds and over_limit:
        notes.append(
            f"`load` indexed {index.documents / ours.seconds:,.0f} documents a second, in"
            f" {over_limit:.2f}× the time of the bodies."
        )
    return Table(f"load, {work.title}", SPEED, rows, notes)


def backfill(source: Source, runs: int, bench: Bench) -> Table:
    with source(bench) as work:
        plain = work.plain_bodies()

        def fill_unstamped() -> None:
            work.index.reset()
            output_of(plain)

        def turn(flags: list[str], runs: int) -> Turn:
            argv: Argv = [bench.binary, "backfill", work.index.url, *flags]
            name = " ".join(["tiebreak backfill", *flags[:1]])
            return Turn(fill_unstamped, _stamping(work, name, argv), runs)

        on_cluster = ["--on-cluster", "--allow-rewrite"]
        timings = take_turns(bench, [_load(bench, work, runs), turn([], runs), turn(on_cluster, 1)])
    speeds = [ratio(timings[0].seconds, timing.seconds) for timing in timings]
    targets = [[], [at_least(speeds[1], 0.8)], []]
    rows = list(map(Row, timings, speeds, targets))
    return Table(f"backfill, {work.title}", "Speed ÷ load's", rows)


CASES: dict[str, Case] = {
    "load-cities": partial(load, cities, 5),
    "backfill-cities": partial(backfill, cities, 3),
    "load-orders": partial(load, orders, 2),
    "backfill-orders": partial(backfill, orders, 1),
}
