"""Inputs and contenders that several suites share."""

import json
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from compare.harness.checks import Original
from compare.harness.setup import COMPARE, Bench, save
from compare.harness.tables import Target, within_memory
from compare.harness.timing import Argv, Contender, Timing, expect

DOCUMENTS = 2_000_000
DOCUMENT_BYTES = 280
KEY_BYTES = 57
UNCHECKED_MEGABYTES = 64
PEERS = {"DuckDB": ["duckdb"], "Polars": ["polars", "polars-hash"]}


def documents(
    bench: Bench, folder: Path, count: int, id_shape: str = "uuid4", *flags: str
) -> Original:
    generator = bench.generator("documents", count, "--id-shape", id_shape, *flags)
    return Original(
        save(generator, folder / "input.ndjson"), count, bench.generator(id_shape, count)
    )


def stamp(
    bench: Bench, source: Path, output: Path, check: Callable[[Path], None], *flags: str
) -> Contender:
    argv: Argv = [bench.binary, "stamp", source, "-o", output, *flags]
    return Contender(" ".join(["tiebreak stamp", *flags]), argv, lambda _: check(output), output)


def peer_command(bench: Bench, peer: str, *arguments: str | Path) -> Argv:
    bench.versions |= {package: metadata.version(package) for package in PEERS[peer]}
    return [sys.executable, COMPARE / "peers" / f"with_{peer.lower()}.py", *arguments]


def stamping_peers(
    bench: Bench, job: str, original: Original, output: Path, check: Callable[[Path], None]
) -> list[Contender]:
    def check_both(printed: str) -> None:
        expect("distinct keys", json.loads(printed)["distinct_keys"], original.records)
        check(output)

    return [
        Contender(peer, peer_command(bench, peer, job, original.path, output), check_both, output)
        for peer in PEERS
    ]


def flat_memory(timing: Timing) -> Target:
    """Without its check, `stamp` keeps nothing for each record."""
    return within_memory(timing, UNCHECKED_MEGABYTES)
