"""`audit` of a file beside `stamp`, on sorts with few, many and no ties."""

import json
from collections import Counter

from compare.files import common
from compare.harness.runner import Case
from compare.harness.setup import Bench
from compare.harness.tables import Row, Table, at_most, ratio
from compare.harness.timing import Argv, Contender, expect, race

PAGE = 100
SORTS = ["status", "created_at", "total", "id"]


def _loss(groups: Counter[str | float]) -> int:
    lost = filled = 0
    for _, size in sorted(groups.items()):
        filled += size
        if filled >= PAGE:
            lost, filled = lost + filled - PAGE, 0
    return lost


def audit(bench: Bench) -> Table:
    count = bench.scaled(common.DOCUMENTS)
    with bench.scratch(3 * count * (common.DOCUMENT_BYTES + common.KEY_BYTES)) as folder:
        original = common.documents(bench, folder, count)
        groups: dict[str, Counter[str | float]] = {field: Counter() for field in SORTS}
        with original.path.open("rb") as lines:
            for document in map(json.loads, lines):
                for field, counter in groups.items():
                    counter[document[field]] += 1

        def contender(field: str) -> Contender:
            def check(printed: str) -> None:
                found = json.loads(printed)
                expected = [count, _loss(groups[field])]
                expect("documents and loss", [found["documents"], found["lost"]], expected)

            # An unsafe sort exits with 1.
            command: Argv = [bench.binary, "audit", original.path, "--sort", field, "--json"]
            argv: Argv = ["sh", "-c", '"$@"; test $? -le 1', "sh", *command]
            name = f"tiebreak audit --sort {field} ({len(groups[field]):,} values)"
            return Contender(name, argv, check)

        stamp = common.stamp(bench, original.path, folder / "output.ndjson", original.check_json)
        base, *audits = race([stamp, *map(contender, SORTS)], bench.runs)
    costs = [ratio(timing.seconds, base.seconds) for timing in audits]
    rows = [Row(each, cost, [at_most(cost, 2)]) for each, cost in zip(audits, costs, strict=True)]
    return Table(f"Auditing {count:,} documents", "Time ÷ stamp's", [*rows, Row(base, 1.0)])


CASES: dict[str, Case] = {"audit": audit}
