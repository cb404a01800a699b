"""Stamping NDJSON and CSV, file to file, beside the peers."""

import gzip
from dataclasses import replace
from functools import partial
from pathlib import Path

from compare.files import common, convert
from compare.harness.checks import Original, check_same
from compare.harness.runner import Case
from compare.harness.setup import Bench, conda_program, real_data
from compare.harness.tables import SPEED, Row, Table, at_least, at_most, fastest, ratio, speed_rows
from compare.harness.timing import Argv, Contender, race

# An input, an output, and a peer that holds both in memory.
COPIES = 5


def against_peers(
    bench: Bench,
    original: Original,
    output: Path,
    peers: list[Contender],
    goal: float | None = None,
    copy_goal: float | None = None,
) -> list[Row]:
    """Races `stamp`, with and without its check, against the peers and a plain copy.

    `goal` is the least speed against the fastest peer, and `copy_goal` the most time against `cp`.
    """
    source = original.path
    check = original.check_csv if source.suffix == ".csv" else original.check_json
    ours = partial(common.stamp, bench, source, output, check)
    copy = Contender("cp", ["cp", source, output], lambda _: check_same(output, source), output)
    checked, unchecked, floor, *others = race(
        [ours(), ours("--no-check"), copy, *peers], bench.runs
    )
    best = fastest(others)
    speed = ratio(best, checked.seconds)
    targets = [at_least(speed, goal)] if goal else []
    if copy_goal:
        targets.append(at_most(ratio(checked.seconds, floor.seconds), copy_goal, "× cp's time"))
    return [
        Row(checked, speed, targets),
        Row(unchecked, ratio(best, unchecked.seconds), [common.flat_memory(unchecked)]),
        *speed_rows([*others, floor], best),
    ]


def ndjson(
    bench: Bench,
    count: int = common.DOCUMENTS,
    size: int = common.DOCUMENT_BYTES,
    id_shape: str = "uuid4",
    id_last: bool = False,
    copy_goal: float | None = None,
) -> Table:
    count = bench.scaled(count)
    flags = ["--bytes", str(size), *(["--id-last"] if id_last else [])]
    with bench.scratch(count * (size + common.KEY_BYTES) * COPIES) as folder:
        original = common.documents(bench, folder, count, id_shape, *flags)
        output = folder / "output.ndjson"
        peers = common.stamping_peers(bench, "stamp-json", original, output, original.check_json)
        rows = against_peers(bench, original, output, peers, copy_goal=copy_goal)
    title = f"Stamp {count:,} documents of {size:,} bytes{', id last' if id_last else ''}"
    note = (
        "DuckDB and Polars splice the same key into each line, keep the order and count distinct "
        "keys. They would not name a repeated id's lines. `cp` only copies the input."
    )
    return Table(title, SPEED, rows, [note])


def cities(bench: Bench) -> Table:
    with bench.scratch(500e6) as folder:
        # The peers' scripts know the id by one name.
        text = gzip.decompress(real_data("cities.ndjson.gz").read_bytes())
        source = folder / "input.ndjson"
        source.write_bytes(text.replace(b'"geonameid":', b'"id":'))
        original = Original(source, text.count(b"\n"), ["jq", ".id", source])
        output = folder / "output.ndjson"
        peers = common.stamping_peers(bench, "stamp-json", original, output, original.check_json)
        rows = against_peers(bench, original, output, peers)
    return Table(f"Stamp {original.records:,} real cities", SPEED, rows)


def qsv(bench: Bench, original: Original, output: Path) -> Contender:
    program = conda_program("qsv", "14.0.0", "qsv")
    bench.record_version(program)
    argv: Argv = [program, "enum", "--hash", "id", original.path, "-o", output]
    return Contender(
        "qsv enum --hash", argv, lambda _: original.check_csv(output, ("hash",)), output
    )


def csv(bench: Bench) -> Table:
    count = bench.scaled(common.DOCUMENTS)
    with bench.scratch(count * common.DOCUMENT_BYTES * COPIES) as folder:
        documents = common.documents(bench, folder, count)
        original = replace(documents, path=folder / "input.csv")
        convert.to_csv(documents.path, original.path)
        documents.path.unlink()
        size = original.path.stat().st_size // count
        output = folder / "output.csv"
        peers = common.stamping_peers(bench, "stamp-csv", original, output, original.check_csv)
        rows = against_peers(
            bench, original, output, [*peers, qsv(bench, original, output)], goal=4
        )
    note = (
        "Some cells hold quotes or line breaks. DuckDB and Polars add the same key and count "
        "distinct keys. qsv does less: one 64-bit xxHash, and no check of uniqueness."
    )
    return Table(f"Stamp {count:,} CSV rows of {size} bytes", SPEED, rows, [note])


CASES: dict[str, Case] = {
    "stamp-280": partial(ndjson, copy_goal=1.25),
    "stamp-small": partial(ndjson, count=1000),
    "stamp-60": partial(ndjson, size=60, id_shape="prefixed"),
    "stamp-20k": partial(ndjson, count=28_000, size=20_000),
    "stamp-id-last": partial(ndjson, id_last=True),
    "stamp-cities": cities,
}
