"""Counting collisions: beside the peers, past the memory limit, and on skewed input."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from compare.files import common
from compare.harness.checks import reading
from compare.harness.runner import Case
from compare.harness.setup import CORES, TARGET, Bench, output_of, real_data, save, scratch_in
from compare.harness.tables import (
    SPEED,
    Row,
    Table,
    at_least,
    at_most,
    fastest,
    ratio,
    speed_rows,
    within_memory,
)
from compare.harness.timing import Argv, Contender, WrongAnswer, expect, race

IDS = 10_000_000
MURMUR = "murmur3-32"
# These mix well enough that a single collision at these sizes is a miscount.
WIDE_HASHERS = ("xxh64", "murmur3-128", "xxh3-128", "sha256")
# A line of input, and a peer's copy of it.
BYTES_AN_ID = 160


def report(
    bench: Bench,
    source: Path | str,
    records: int,
    distinct: int,
    collisions: Mapping[str, int],
    *flags: str,
) -> Contender:
    """`tiebreak report`, which must find these counts."""

    def check(printed: str) -> None:
        answer = json.loads(printed)
        check_counts(answer, records, distinct)
        found = {hasher["name"]: hasher["collisions"] for hasher in answer["hashers"]}
        none = {name: 0 for name in WIDE_HASHERS if name in found}
        for name, expected in {**none, **collisions}.items():
            expect(f"collisions of {name}", found.get(name), expected)

    argv: Argv = [bench.binary, "report", source, "--format", "ids", "--json", *flags]
    return Contender(" ".join(["tiebreak report", *flags]), argv, check)


def check_counts(answer: Mapping[str, object], records: int, distinct: int) -> None:
    expect("records", answer["records"], records)
    expect("distinct ids", answer["distinct_ids"], distinct)


def check_near_chance(found: int, ids: int) -> None:
    """For a 32-bit hash that nothing else here computes."""
    chance = ids + 2**32 * math.expm1(-ids / 2**32)
    if abs(found - chance) > 0.1 * chance + 6 * math.sqrt(abs(chance)) + 1:
        raise WrongAnswer(f"found {found} collisions where chance gives {chance:.0f}")


def polars_collisions(bench: Bench, source: Path) -> int:
    answer = json.loads(output_of(common.peer_command(bench, "Polars", "report", source)))
    return int(answer["collisions"])


def generated(shape: str, bench: Bench, count: int = IDS, goal: float | None = 4) -> Table:
    count = bench.scaled(count)
    return against_peers(bench, bench.generator(shape, count), count, shape, goal)


def place_names(bench: Bench) -> Table:
    names: Argv = ["gzip", "-dc", real_data("place-names.txt.gz")]
    return against_peers(bench, names, 500_000, "real place names", None)


def against_peers(bench: Bench, ids: Argv, count: int, shape: str, goal: float | None) -> Table:
    with bench.scratch(count * BYTES_AN_ID) as folder:
        source = save(ids, folder / "ids.txt")
        collisions = polars_collisions(bench, source)

        def peer(name: str, job: str = "report") -> Contender:
            def check(printed: str) -> None:
                answer = json.loads(printed)
                check_counts(answer, count, count)
                if name == "DuckDB":
                    check_near_chance(answer["collisions"], count)
                else:
                    expect("collisions", answer["collisions"], collisions)

            return Contender(name, common.peer_command(bench, name, job, source), check)

        ours = partial(report, bench, source, count, count, {MURMUR: collisions})
        plain = replace(peer("Polars", "report-plain"), name="Polars, with n_unique")
        contenders = [ours("--hash", MURMUR), ours(), *map(peer, common.PEERS), plain]
        one, every, *peers = race(contenders, bench.runs)
    best = fastest(peers)
    one_speed, every_speed = ratio(best, one.seconds), ratio(best, every.seconds)
    targets = [at_least(one_speed, goal)] if goal else []
    rows = [
        Row(one, one_speed, targets),
        Row(every, every_speed, [at_least(every_speed, 0.8)]),
        *speed_rows(peers, best),
    ]
    note = (
        "Without `--hash`, tiebreak runs all its default hashers. The peers count distinct ids and "
        "the collisions of one 32-bit hash, and give no examples or statistics. Polars uses "
        "MurmurHash3 and must agree with tiebreak. DuckDB has none, and uses half of its own hash."
    )
    return Table(f"Report on {count:,} ids, {shape}", SPEED, rows, [note])


def cores(bench: Bench) -> Table:
    count = bench.scaled(IDS)
    with bench.scratch(count * BYTES_AN_ID) as folder:
        source = save(bench.generator("uuid4", count), folder / "ids.txt")
        collisions = {MURMUR: polars_collisions(bench, source)}
        one_core: Argv = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
        contenders = []
        for flags in (["--hash", MURMUR], []):
            run = report(bench, source, count, count, collisions, *flags)
            pinned = replace(run, name=f"{run.name}, one core", argv=[*one_core, *run.argv])
            contenders += [pinned, run]
        timings = race(contenders, bench.runs)
    rows = []
    for alone, together in zip(timings[::2], timings[1::2], strict=True):
        gain = ratio(alone.seconds, together.seconds)
        rows += [Row(alone, None), Row(together, gain, [at_least(gain, 0.9 * CORES)])]
    return Table(f"Report on {count:,} ids, on one core and on {CORES}", "Speed ÷ one core's", rows)


SPILLED_IDS = 200_000_000
# Counted with Polars and polars-hash, in batches: all the ids at once do not fit.
SPILLED_COLLISIONS = 4_587_745


def spill(bench: Bench) -> Table:
    # The run in memory sets the limit: ten times as many ids would take 48 GB.
    count = min(bench.scaled(SPILLED_IDS), SPILLED_IDS)
    generator = bench.generator("prefixed", count)
    with bench.scratch(count * 48) as folder, scratch_in(TARGET) as on_disk:
        source = save(generator, folder / "ids.txt")
        right = SPILLED_COLLISIONS if count == SPILLED_IDS else polars_collisions(bench, source)

        def limited(path: Path | str, memory: str) -> Contender:
            flags = ["--hash", MURMUR, "--memory", memory]
            plain = report(bench, path, count, count, {MURMUR: right}, *flags)
            return replace(plain, argv=["env", f"TMPDIR={on_disk}", *plain.argv])

        piped = replace(limited("-", "512MB"), name="the same, from a pipe", feed=generator)
        contenders = [limited(source, "16GB"), limited(source, "512MB"), piped]
        in_memory, from_file, from_pipe = race(contenders, bench.runs)
    rate = ratio(in_memory.seconds, from_file.seconds)
    rows = [
        Row(in_memory, ratio(in_memory.seconds, in_memory.seconds)),
        Row(from_file, rate, [at_least(rate, 0.5), within_memory(from_file, 512)]),
        Row(
            from_pipe, ratio(in_memory.seconds, from_pipe.seconds), [within_memory(from_pipe, 512)]
        ),
    ]
    note = "Temporary files are on disk. The pipe's generator shares the cores with tiebreak."
    return Table(
        f"Report on {count:,} ids, prefixed, in bounded memory", "Rate ÷ in memory", rows, [note]
    )


def skewed_against_ordinary(
    bench: Bench, title: str, skewed: Path, distinct: int, ordinary: Path, count: int
) -> Table:
    """Both files hold `count` ids of one length. Those in `skewed` have one Java hashCode."""
    contenders = []
    for flags in ([], ["--hash", "java"]):
        # No peer has Java's hash, so its collisions are known only for the skewed ids.
        usual = {} if flags else {MURMUR: polars_collisions(bench, ordinary)}
        for label, run in (
            ("ordinary", report(bench, ordinary, count, count, usual, *flags)),
            ("skewed", report(bench, skewed, count, distinct, {"java": distinct - 1}, *flags)),
        ):
            contenders.append(replace(run, name=f"{run.name}, {label}"))
    timings = race(contenders, bench.runs)
    rows = []
    for baseline, timing in zip(timings[::2], timings[1::2], strict=True):
        cost = ratio(timing.seconds, baseline.seconds)
        rows += [Row(baseline, None), Row(timing, cost, [at_most(cost, 1.5)])]
    note = "Ordinary input is as many random, distinct ids of the same length."
    return Table(title, "Time ÷ ordinary input's", rows, [note])


def one_id(bench: Bench) -> Table:
    count = bench.scaled(IDS)
    with bench.scratch(count * BYTES_AN_ID) as folder:
        ordinary = save(bench.generator("uuid4", count), folder / "ordinary.txt")
        skewed = folder / "skewed.txt"
        with reading(ordinary) as ids:
            skewed.write_bytes(ids.readline() * count)
        title = f"Report on one id, {count:,} times"
        return skewed_against_ordinary(bench, title, skewed, 1, ordinary, count)


def one_hash(bench: Bench) -> Table:
    count = bench.scaled(IDS // 10)
    with bench.scratch(count * BYTES_AN_ID) as folder:
        skewed = save(bench.generator("java-collisions", count), folder / "skewed.txt")
        uuids = save(bench.generator("uuid4", count), folder / "uuids.txt")
        ordinary = save(["cut", "-c21-36", uuids], folder / "ordinary.txt")
        title = f"Report on {count:,} ids with one Java hashCode"
        return skewed_against_ordinary(bench, title, skewed, count, ordinary, count)


CASES: dict[str, Case] = {
    "report-uuid": partial(generated, "uuid4"),
    "report-small": partial(generated, "uuid4", count=1000, goal=None),
    "report-prefixed": partial(generated, "prefixed"),
    "report-names": place_names,
    "report-cores": cores,
}
SKEW_CASES: dict[str, Case] = {"skew-one-id": one_id, "skew-one-hash": one_hash}
