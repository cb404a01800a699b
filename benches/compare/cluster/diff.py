"""`diff` of two indices that differ in five documents, beside exports of them."""

import json
from collections.abc import Callable
from dataclasses import replace

from compare.cluster.reading import export_of, loaded
from compare.cluster.server import NAME, call, server_url
from compare.harness.runner import Case
from compare.harness.setup import Bench, output_of
from compare.harness.tables import Row, Table, at_most, ratio
from compare.harness.timing import Argv, Contender, expect, race

COPY = f"{NAME}-copy"
MISSING = 5


def _check(same: int, missing: list[str], uses_sums: bool) -> Callable[[str], None]:
    def check(printed: str) -> None:
        report = json.loads(printed)
        found = [report[name] for name in ("same", "missing", "extra", "different")]
        expect("same, missing, extra, different", found, [same, sorted(missing), [], []])
        expect("whether sums were used", report["sums"] is not None, uses_sums)

    return check


def diff(bench: Bench) -> Table:
    with loaded(bench) as work:
        copy = f"{server_url()}/{COPY}"
        missing = work.ids[:: len(work.ids) // MISSING][:MISSING]
        try:
            work.index.create(COPY)
            output_of([bench.binary, "load", work.source, "--to", copy])
            call("POST", f"/{COPY}/_forcemerge?max_num_segments=5")
            for name in missing:
                call("DELETE", f"/{COPY}/_doc/{name}")

            def contender(*flags: str) -> Contender:
                argv: Argv = [bench.binary, "diff", work.index.url, copy, "--json", *flags]
                check = _check(len(work.ids) - MISSING, missing, flags == ("--ids",))
                return Contender(" ".join(["tiebreak diff", *flags]), argv, check, exit_code=1)

            # A server would answer the same aggregation from its cache.
            call("PUT", f"/{NAME},{COPY}/_settings", {"index.requests.cache.enable": False})
            export = replace(export_of(bench, work), name="tiebreak export, of one side")
            contenders = [export, contender(), contender("--ids"), contender("--ids", "--no-sums")]
            race(contenders, 2)
            one_side, *timings = race(contenders, bench.runs or 5)
        finally:
            call("DELETE", f"/{COPY}?ignore_unavailable=true")
    rows = [Row(one_side, 1.0)]
    # A full comparison may take 1.3 times as long as exporting both sides.
    for timing, limit in zip(timings, (2.6, 0.25, None), strict=True):
        cost = ratio(timing.seconds, one_side.seconds)
        rows.append(Row(timing, cost, [at_most(cost, limit)] if limit else []))
    return Table(f"Finding {MISSING} missing among {work.title}", "Time ÷ export's", rows)


CASES: dict[str, Case] = {"diff": diff}
