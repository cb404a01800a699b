"""Times the Python package beside hand-written hashlib code, in this process."""

import gc
import hashlib
import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from compare.harness.runner import Case
from compare.harness.setup import ROOT, TARGET, Bench, output_of, scratch_in
from compare.harness.tables import markdown_table
from compare.harness.timing import expect

Job = Callable[[], Any]


def install(bench: Bench) -> Any:
    """Builds the wheel with the release profile, and imports it."""
    folder = bench.cleanup.enter_context(scratch_in(TARGET))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    variables = os.environ | {"TIEBREAK_COMMAND": str(bench.binary)}
    subprocess.run([*pip, f"--target={folder}", str(ROOT)], check=True, env=variables)
    sys.path.insert(0, str(folder))
    return importlib.import_module("tiebreak")


def keys_by_hand(ids: list[str]) -> list[list[int]]:
    firsts, seconds = [], []
    for identity in ids:
        digits = hashlib.sha256(identity.encode()).hexdigest()
        firsts.append(int(digits[:13], 16))
        seconds.append(int(digits[13:26], 16))
    return [firsts, seconds]


def stamp_by_hand(document: dict[str, Any]) -> dict[str, Any]:
    digits = hashlib.sha256(str(document["id"]).encode()).hexdigest()
    return {**document, "tiebreak": int(digits[:13], 16), "tiebreak2": int(digits[13:26], 16)}


def table(title: str, count: int, jobs: dict[str, Job], target: float, runs: int) -> str:
    """The first job is the hand-written one. The jobs take turns, and each has its median shown."""
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in jobs}
    for _ in range(runs):
        for name, job in jobs.items():
            gc.collect()
            start, cpu_start = time.perf_counter(), time.process_time()
            result = job()
            samples[name].append((time.perf_counter() - start, time.process_time() - cpu_start))
            del result
    medians = [list(map(statistics.median, zip(*each, strict=True))) for each in samples.values()]
    rows: list[list[str]] = []
    for name, (seconds, cpu_seconds) in zip(jobs, medians, strict=True):
        ratio = medians[0][0] / seconds
        verdict = f"≥ {target:g}×: {'met' if ratio >= target else '**missed**'}" if rows else ""
        each = (f"{taken * 1e9 / count:,.0f} ns" for taken in (seconds, cpu_seconds))
        rows.append([name, *each, f"{ratio:.1f}×", verdict])
    header = ["Code", "Time each", "CPU time each", "Speed ÷ hashlib's", "Target"]
    return f"### {title}\n\n{markdown_table(header, rows, numeric=range(1, 4))}\n"


def compare(tiebreak: Any, ids: list[str], runs: int) -> str:
    series = importlib.import_module("polars").Series(ids)
    expected = keys_by_hand(ids)
    for column in (ids, series):
        same = list(tiebreak.keys(column).to_pydict().values()) == expected
        expect("whether the keys are hashlib's", same, True)
    columns: dict[str, Job] = {
        "A `hashlib` loop": lambda: keys_by_hand(ids),
        "`keys` of a Polars series": lambda: tiebreak.keys(series),
        "`keys` of a list": lambda: tiebreak.keys(ids),
    }

    fields = {"status": "new", "total": 9.5, "gift": False, "items": 3}
    documents = [{"id": identity} | fields for identity in ids[: len(ids) // 10 + 1]]
    same = list(map(tiebreak.stamp, documents)) == list(map(stamp_by_hand, documents))
    expect("whether the documents are hashlib's", same, True)
    stamps: dict[str, Job] = {
        "`hashlib` by hand": lambda: [stamp_by_hand(each) for each in documents],
        "`stamp(document)`": lambda: [tiebreak.stamp(each) for each in documents],
        '`stamp(document, id="id")`': lambda: [tiebreak.stamp(each, id="id") for each in documents],
    }
    keys = table(f"Python: the keys of {len(ids):,} UUIDs", len(ids), columns, 20, runs)
    return f"{keys}\n{table('Python: stamping a dict', len(documents), stamps, 1, runs)}"


def package(bench: Bench) -> str:
    bench.record_version(sys.executable)
    ids = output_of(bench.generator("uuid4", bench.scaled(2_000_000))).splitlines()
    return compare(install(bench), ids, bench.runs or 5)


CASES: dict[str, Case] = {"python-package": package}
