"""Every JSON form against NDJSON, byte for byte."""

from dataclasses import replace
from functools import partial

from compare.files import common
from compare.files.convert import FORMS
from compare.harness.checks import Original
from compare.harness.setup import Bench
from compare.harness.tables import MB, Row, Table, at_most, ratio
from compare.harness.timing import Timing, race

# The NDJSON, and the largest form before and after stamping.
COPIES = 6


def time_form(bench: Bench, name: str, original: Original) -> tuple[list[Timing], int]:
    """The timing of `stamp`, at a large scale also that of `--no-check`, and the input's size."""
    source = original.path
    size = source.stat().st_size
    stamp = partial(common.stamp, bench, source, source.with_stem("output"), original.check_json)
    timings = race([replace(stamp(), name=f"{name}, {size / MB:,.0f} MB")], bench.runs)
    if bench.scale > 1:
        # One run shows whether memory stays flat.
        timings += race([replace(stamp("--no-check"), name="with --no-check")], runs=1)
    return timings, size


def forms(bench: Bench) -> Table:
    count = bench.scaled(common.DOCUMENTS)
    with bench.scratch(count * common.DOCUMENT_BYTES * COPIES) as folder:
        ndjson = common.documents(bench, folder, count, "objectid")
        results = [time_form(bench, "NDJSON", ndjson)]
        for form in FORMS:
            path = folder / f"form{form.suffix}"
            form.write(ndjson.path, path)
            results.append(time_form(bench, form.name, replace(ndjson, path=path)))
            path.unlink()

    (plain, *_), plain_size = results[0]
    per_byte = ratio(plain.seconds, plain_size)
    rows: list[Row] = []
    for (checked, *unchecked), size in results:
        cost = ratio(ratio(checked.seconds, size), per_byte)
        targets = [at_most(cost, 1.5)] if rows else []
        rows.append(Row(checked, cost, targets))
        rows += [Row(timing, None, [common.flat_memory(timing)]) for timing in unchecked]
    return Table(f"Stamp {count:,} documents in each JSON form", "Time a byte ÷ NDJSON's", rows)
