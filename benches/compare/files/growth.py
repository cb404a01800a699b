"""Each command on a file: its start-up, and its time and memory at ten times the size."""

import json
from dataclasses import replace
from pathlib import Path

from compare.files import common
from compare.harness.checks import Original, reading
from compare.harness.setup import Bench
from compare.harness.tables import Row, Table, ratio
from compare.harness.timing import Argv, Contender, expect, race

TINY = 1000
USUAL = 500_000
# The input, an output, and the copy that a sort keeps.
COPIES = 3.5


def commands(bench: Bench, original: Original, output: Path) -> list[Contender]:
    count, source = original.records, original.path
    with reading(original.ids) as lines:
        ids = sorted(lines.read().decode().split())

    def command(name: str, *flags: str | Path) -> Argv:
        return [bench.binary, name, source, *flags]

    def check_report(printed: str) -> None:
        expect("distinct ids", json.loads(printed)["distinct_ids"], count)

    def check_audit(printed: str) -> None:
        answer = json.loads(printed)
        expect("documents and loss", (answer["documents"], answer["lost"]), (count, 0))

    def check_page(printed: str) -> None:
        expect("the last page", [hit["_id"] for hit in json.loads(printed)["hits"]], ids[-100:])

    def check_export(_: str) -> None:
        with output.open(encoding="utf-8") as lines:
            expect("ids are in order", [line.split('"', 4)[3] for line in lines] == ids, True)

    return [
        common.stamp(bench, source, output, original.check_json),
        common.stamp(bench, source, output, original.check_json, "--no-check"),
        Contender("tiebreak report", command("report", "--json"), check_report),
        Contender("tiebreak audit", command("audit", "--sort", "id", "--json"), check_audit),
        Contender(
            "tiebreak page --last",
            command("page", "--sort", "id", "--size", "100", "--last"),
            check_page,
        ),
        Contender(
            "tiebreak export --sort",
            command("export", "--sort", "id", "-o", output),
            check_export,
            output,
        ),
    ]


def growth(bench: Bench) -> Table:
    timings = []
    for count in (TINY, bench.scaled(USUAL), 10 * bench.scaled(USUAL)):
        with bench.scratch(count * common.DOCUMENT_BYTES * COPIES) as folder:
            contenders = commands(bench, common.documents(bench, folder, count), folder / "output")
            named = [replace(one, name=f"{one.name}, {count:,}") for one in contenders]
            timings.append(race(named, bench.runs))
    rows = []
    for tiny, usual, large in zip(*timings, strict=True):
        rows += [Row(tiny, None), Row(usual, None), Row(large, ratio(large.seconds, usual.seconds))]
    return Table("Each command on a file of documents", "Time ÷ a tenth's", rows)
