"""Prints each hasher's collisions on each generated shape of id, as one Markdown table a size."""

import json
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from compare.harness.runner import Case
from compare.harness.setup import Bench, say
from compare.harness.tables import markdown_table
from compare.harness.timing import expect

SHAPES = "counter prefixed uuid4 uuid7 objectid email url composite multilingual java-collisions"
HASHERS = "java,xxh32,xxh32-charlen,murmur3-32,murmur3-commons,xxh64,fx,murmur3-128,xxh3-128,sha256"


def hashers_on(binary: Path, shape: str, count: int) -> list[dict[str, Any]]:
    say(f"{count:,} ids, {shape}")
    generate = [str(binary), "generate", shape, "--count", str(count)]
    report = [str(binary), "report", "-", "--format", "ids", "--json", "--hash", HASHERS]
    with subprocess.Popen(generate, stdout=subprocess.PIPE) as ids:
        answer = json.loads(subprocess.check_output(report, stdin=ids.stdout))
    expect(f"distinct ids of shape {shape}", answer["distinct_ids"], count)
    return list(answer["hashers"])


def table(count: int, bench: Bench) -> str:
    count = bench.scaled(count)
    results = {shape: hashers_on(bench.binary, shape, count) for shape in SHAPES.split()}
    columns = results["counter"]
    rows = [["bits", *(str(hasher["bits"]) for hasher in columns)]]
    rows.append(["ideal hash", *(expectation(hasher["expected"]) for hasher in columns)])
    for shape, hashers in results.items():
        found = {hasher["name"]: hasher["collisions"] for hasher in hashers}
        rows.append([f"`{shape}`", *(f"{found[hasher['name']]:,}" for hasher in columns)])
    header = ["Ids", *(f"`{hasher['name']}`" for hasher in columns)]
    cells = markdown_table(header, rows, numeric=range(1, len(header)))
    return f"### Collisions among {count:,} ids\n\n{cells}\n"


def expectation(collisions: float) -> str:
    return f"{collisions:,.1f}" if collisions >= 0.1 else f"{collisions:.0e}"


CASES: dict[str, Case] = {
    "shapes-500k": partial(table, 500_000),
    "shapes-10m": partial(table, 10_000_000),
}
