"""Prints each hasher's collisions on each generated shape of id, as one Markdown table a size."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from benches.harness.setup import SetupError, release_binary, say
from benches.harness.tables import markdown_table
from benches.harness.timing import WrongAnswer, expect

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


def table(binary: Path, count: int) -> str:
    results = {shape: hashers_on(binary, shape, count) for shape in SHAPES.split()}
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/shapes", description=__doc__)
    add = parser.add_argument
    add("counts", nargs="*", type=int, metavar="COUNT", help="(default: 500000 10000000)")
    add("--binary", type=Path, metavar="PATH", help="use this instead of a fresh release build")
    args = parser.parse_args()
    try:
        binary = release_binary(args.binary)
        for count in args.counts or [500_000, 10_000_000]:
            print(table(binary, count), flush=True)
    except (SetupError, WrongAnswer, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
