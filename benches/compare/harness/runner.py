"""The command line that runs a set of suites, prints their tables and saves the raw results."""

import argparse
import json
import math
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path

from compare.harness.setup import TARGET, Bench, SetupError, machine, release_binary, require, say
from compare.harness.tables import Table
from compare.harness.timing import WrongAnswer

# A case gives the timings of whole processes, or else finished Markdown.
Case = Callable[[Bench], Table | str]
Suites = Mapping[str, Mapping[str, Case]]


def _parse(suites: Suites) -> tuple[argparse.Namespace, dict[str, Case]]:
    listing = "\n".join(f"  {suite:<12} {' '.join(cases)}" for suite, cases in suites.items())
    parser = argparse.ArgumentParser(
        prog="benches/compare/run",
        description="Times tiebreak beside other tools, checks every answer, and prints Markdown.\n"
        "Exit 1: a wrong answer. Exit 2: a case could not be set up. A missed target is shown.",
        epilog=f"suites and their cases:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="SUITE|CASE", help="what to run (default: everything)")
    add("--scale", type=float, default=1.0, metavar="X", help="multiply the record counts")
    add("--seed", type=int, default=0, metavar="N", help="of the generated inputs")
    add("--runs", type=int, metavar="N", help="(default: 5; 3 past 0.5 s; 1 past 4 s)")
    add("--dir", type=Path, default="/dev/shm", help="for inputs and outputs (default: /dev/shm)")
    add("--binary", type=Path, metavar="PATH", help="time this instead of a fresh release build")
    results = TARGET / "bench-results.json"
    add(
        "--json",
        type=Path,
        default=results,
        metavar="FILE",
        help=f"(default: target/{results.name})",
    )
    args = parser.parse_intermixed_args()
    if not 0 < args.scale < math.inf or (args.runs is not None and args.runs < 1):
        parser.error("--scale and --runs must be above zero")
    if not args.dir.is_dir():
        parser.error(f"{args.dir} is not a folder; name a memory-backed one with --dir")

    cases = {name: case for suite in suites.values() for name, case in suite.items()}
    chosen: dict[str, Case] = {}
    for name in args.names or suites:
        if name not in suites and name not in cases:
            parser.error(f"there is no suite or case {name!r}; choose from\n{listing}")
        chosen |= suites[name] if name in suites else {name: cases[name]}
    return args, chosen


def main(suites: Suites) -> int:
    args, cases = _parse(suites)
    # Leaving by an exception frees the gigabytes of scratch files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        require("time", "install GNU time, which measures peak memory")
        binary = release_binary(args.binary)
        bench = Bench(binary, args.scale, args.seed, args.runs, args.dir.resolve())
        bench.record_version(bench.binary)
    except (SetupError, subprocess.CalledProcessError) as error:
        say(f"error: {error}")
        return 2

    tables: dict[str, Table] = {}
    not_run = wrong = 0
    with bench.cleanup:
        for name, case in cases.items():
            start = time.perf_counter()
            bench.notes.clear()
            try:
                result = case(bench)
            except (SetupError, subprocess.CalledProcessError, OSError) as error:
                say(f"error: cannot run {name}: {error}")
                not_run += 1
                continue
            except WrongAnswer as error:
                say(f"error: {name} got a wrong answer: {error}")
                wrong += 1
                continue
            if isinstance(result, Table):
                result.notes.extend(bench.notes)
                tables[name] = result
            print(result.markdown() if isinstance(result, Table) else result, flush=True)
            say(f"{name} took {time.perf_counter() - start:.0f} s")

    versions = ", ".join(f"{name} {version}" for name, version in bench.versions.items())
    print(f"Machine: {machine()}. Versions: {versions}.")
    raw = {"machine": machine(), "versions": bench.versions, "scale": bench.scale}
    raw["cases"] = {name: asdict(table) for name, table in tables.items()}
    args.json.parent.mkdir(parents=True, exist_ok=True)
    args.json.write_text(json.dumps(raw, indent=2) + "\n")

    rows = [row for table in tables.values() for row in table.rows]
    verdicts = [target.met for row in rows for target in row.targets]
    failed = wrong + sum(row.timing.error is not None for row in rows)
    say(f"{verdicts.count(True)} of {len(verdicts)} targets met; {failed} commands failed")
    say(f"raw results are in {args.json}")
    return 2 if not_run else 1 if failed else 0
