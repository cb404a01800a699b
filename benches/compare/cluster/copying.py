"""A copy of an index beside a load of its file, and the exports of changes and of tables."""

import csv
from pathlib import Path

from compare.cluster.reading import loaded
from compare.cluster.server import NAME, Index, call
from compare.cluster.turns import Turn, take_turns
from compare.harness.runner import Case
from compare.harness.setup import Bench
from compare.harness.tables import Row, Table, at_most, ratio
from compare.harness.timing import Argv, Contender, expect

CHANGED = 100


def copy(bench: Bench) -> Table:
    with loaded(bench) as work:
        target = Index(work.index.properties, work.index.documents, f"{NAME}-copy")
        bench.cleanup.callback(target.delete)

        def turn(name: str, source: Path | str, *flags: str) -> Turn:
            argv: Argv = [bench.binary, "load", source, "--to", target.url, *flags]
            contender = Contender(name, argv, lambda _: target.check_keys(work.key_sum))
            return Turn(target.reset, contender, 2)

        turns = [
            turn("tiebreak load FILE", work.source),
            turn("tiebreak load INDEX", work.index.url),
            turn("tiebreak load INDEX --verify documents", work.index.url, "--verify", "documents"),
        ]
        timings = take_turns(bench, turns)
    times = [ratio(timing.seconds, timings[0].seconds) for timing in timings]
    rows = list(map(Row, timings, times, [[], [at_most(times[1], 1.3)], []]))
    return Table(f"copy, {work.title}", "Time ÷ the file's", rows)


def changes(bench: Bench) -> Table:
    with loaded(bench) as work:
        state, documents = work.source.with_name("state"), work.index.documents

        def export(name: str, file: str, lines: int, *flags: Path | str) -> Contender:
            output = work.source.with_name(file)

            def check(_: str) -> None:
                with output.open(encoding="utf-8", newline="") as written:
                    rows = csv.reader(written) if output.suffix == ".csv" else written
                    expect("lines", sum(1 for _ in rows), lines)

            argv: Argv = [bench.binary, "export", work.index.url, "-o", output, *flags]
            return Contender(name, argv, check, output)

        def since(name: str, lines: int) -> Contender:
            return export(f"--since, {name}", "changes.ndjson", lines, "--since", state)

        def update() -> None:
            some = {"query": {"ids": {"values": work.ids[:CHANGED]}}}
            call("POST", f"/{NAME}/_update_by_query?refresh=true", some)

        def leave() -> None:
            pass

        turns = [
            Turn(leave, export("tiebreak export", "all.ndjson", documents), 3),
            Turn(lambda: state.unlink(missing_ok=True), since("the first run", documents), 3),
            Turn(update, since(f"{CHANGED} updates", min(CHANGED, documents)), 3),
            Turn(leave, since("nothing new", 0), 3),
            Turn(leave, export("--fields id", "ids.ndjson", documents, "--fields", "id"), 3),
            Turn(leave, export("-o FILE.csv", "all.csv", documents + 1), 3),
        ]
        timings = take_turns(bench, turns, warms_up=False)
    rows = [Row(timing, ratio(timing.seconds, timings[0].seconds)) for timing in timings]
    return Table(f"changes and tables, {work.title}", "Time ÷ a whole export's", rows)


CASES: dict[str, Case] = {"copy": copy, "changes": changes}
