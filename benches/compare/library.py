"""Times the library's calls with criterion, and the JVM's hashers, and prints Markdown tables."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from compare.harness.runner import Case
from compare.harness.setup import COMPARE, ROOT, TARGET, Bench, output_of, require, say, scratch_in
from compare.harness.tables import markdown_table

CARGO = ["cargo", "bench", "--locked", "--no-default-features", "--bench", "library"]
ON_JVM = {"java": "String.hashCode", "xxh32": "lz4-java", "murmur3-commons": "commons-codec"}


@dataclass(frozen=True)
class Result:
    name: str
    shape: str
    # The median, for one element.
    nanoseconds: float


def run_criterion(folder: Path, group: str) -> list[Result]:
    """The hashers' group also saves its ids in `folder`, a file for each shape."""
    variables = {"CRITERION_HOME": str(folder), "TIEBREAK_BENCH_IDS": str(folder)}
    subprocess.run(
        [*CARGO, "--", f"^{group}/"],
        check=True,
        cwd=ROOT,
        env=os.environ | variables,
        stdout=sys.stderr,
    )
    results = []
    for path in sorted(folder.glob("**/new/benchmark.json"), key=lambda p: p.stat().st_mtime_ns):
        about = json.loads(path.read_text())
        median = json.loads(path.with_name("estimates.json").read_text())["median"]
        each = median["point_estimate"] / about["throughput"]["Elements"]
        results.append(Result(about["function_id"], about["value_str"], each))
    return results


def on_jvm(class_path: str, hasher: str, ids: Path) -> float:
    """A process for each, so that the JIT compiles for that case alone."""
    say(f"JVM: {hasher} on {ids.name}")
    return float(output_of(["java", "-cp", class_path, "JvmHashers", hasher, ids]))


def mean_bytes(ids: Path) -> str:
    lengths = [len(line.split(b"\t")[-1]) for line in ids.read_bytes().splitlines()]
    return f"{sum(lengths) / len(lengths):.0f}"


def hasher_tables(results: list[Result], ids: Path, class_path: str) -> list[str]:
    times = {(r.shape, r.name): r.nanoseconds for r in results}
    shapes = list(dict.fromkeys(shape for shape, _ in times))
    hashers = list(dict.fromkeys(hasher for _, hasher in times))
    rows, jvm_rows = [], []
    for shape in shapes:
        cells = (f"{times[shape, hasher]:.1f}" for hasher in hashers)
        rows.append([f"`{shape}`", mean_bytes(ids / shape), *cells])
        jvm = {hasher: on_jvm(class_path, hasher, ids / shape) for hasher in ON_JVM}
        cells = (f"{ns:.1f} ({ns / times[shape, hasher]:.2f}×)" for hasher, ns in jvm.items())
        jvm_rows.append([f"`{shape}`", *cells])
    header = ["Ids", "Mean bytes", *(f"`{hasher}`" for hasher in hashers)]
    jvm_header = ["Ids", *(f"`{hasher}` by {call}" for hasher, call in ON_JVM.items())]
    return [
        "### Hashers, in ns an id",
        markdown_table(header, rows, numeric=range(1, len(header))),
        "### The JVM on the same ids, in ns an id (÷ this library's time)",
        markdown_table(jvm_header, jvm_rows, numeric=range(1, len(jvm_header))),
        "No string has its hash cached. The other two are given UTF-8 bytes, encoded beforehand.",
    ]


def hashers(bench: Bench) -> str:
    bench.record_version(require("javac", "install a JDK, 17 or later"))
    with scratch_in(TARGET) as folder:
        class_path = output_of([COMPARE / "jvm/compile", folder]).strip()
        results = run_criterion(folder, "hashers")
        return "\n\n".join(hasher_tables(results, folder, class_path)) + "\n"


def calls(group: str, unit: str, _: Bench) -> str:
    with scratch_in(TARGET) as folder:
        results = run_criterion(folder, group)
    rows = [[r.name, f"{r.nanoseconds:,.0f}", f"{1e3 / r.nanoseconds:.2f}"] for r in results]
    header = ["Call", f"ns per {unit}", "Millions a second"]
    return f"### {group.capitalize()}\n\n{markdown_table(header, rows, numeric=range(1, 3))}\n"


CASES: dict[str, Case] = {
    "hashers": hashers,
    "enricher": partial(calls, "enricher", "document"),
    "analyser": partial(calls, "analyser", "id"),
    "cursors": partial(calls, "cursors", "call"),
}
