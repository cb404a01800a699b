"""The binary under test, outside programs, scratch space, and a description of the machine."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from compare.harness.timing import Argv

ROOT = Path(__file__).resolve().parents[3]
COMPARE = ROOT / "benches/compare"
TARGET = ROOT / "target"
CORES = len(os.sched_getaffinity(0))


class SetupError(Exception):
    """Something that a case needs is not there."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output_of(argv: Argv) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout


def require(program: str, advice: str) -> str:
    if not shutil.which(program):
        raise SetupError(f"{program} is not installed; {advice}")
    return program


def build(name: str, *cargo_flags: str) -> Path:
    """Makes a release build, and gives the program of that name."""
    cargo = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, output_of([*cargo, *cargo_flags]).splitlines())
    executables = (Path(found["executable"]) for found in messages if found.get("executable"))
    return next(path for path in executables if path.name == name)


def release_binary(given: Path | None) -> Path:
    """The binary that was given, or else a fresh release build."""
    if given:
        return Path(require(str(given.resolve()), "check the path after --binary"))
    return build("tiebreak", "--features", "mongodb")


def conda_program(package: str, version: str, name: str) -> Path:
    """A program from conda-forge, installed under target/ on first use."""
    prefix = TARGET / "conda" / f"{package}-{version}"
    program = prefix / "bin" / name
    if not program.exists():
        micromamba = require("micromamba", f"it is needed to fetch {name} from conda-forge")
        say(f"installing {package} {version}")
        output_of(
            [micromamba, "create", "-qy", "-p", prefix, "-c", "conda-forge", f"{package}={version}"]
        )
    return program


def real_data(name: str) -> Path:
    """One of the GeoNames files, built on first use."""
    path = ROOT / "datasets/real" / name
    if not path.exists():
        output_of([ROOT / "datasets/build-real"])
    return path


def _proc_value(file: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.+)", Path("/proc", file).read_text(), re.MULTILINE)
    return found[1] if found else ""


def _memory(name: str) -> int:
    return int(_proc_value("meminfo", name).split()[0]) * 1024


def machine() -> str:
    processor = _proc_value("cpuinfo", "model name") or platform.machine()
    memory = _memory("MemTotal") / 2**30
    return f"{processor}, {CORES} cores, {memory:.0f} GiB, Linux {platform.release()}"


@dataclass
class Bench:
    """What a case is given."""

    binary: Path
    scale: float
    seed: int
    runs: int | None
    # Memory-backed, so that the disk is not what gets measured.
    directory: Path
    versions: dict[str, str] = field(default_factory=dict)
    # Remarks for the table of the case under way.
    notes: list[str] = field(default_factory=list)
    # Stops what several cases share, such as servers, after the last of them.
    cleanup: ExitStack = field(default_factory=ExitStack)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def record_version(self, program: str | Path) -> None:
        found = re.search(r"\d+(\.\d+)+", output_of([program, "--version"]))
        self.versions[Path(program).name] = found[0] if found else "unknown"

    def generator(self, shape: str, count: int, *flags: str) -> Argv:
        return [self.binary, "generate", shape, f"--count={count}", f"--seed={self.seed}", *flags]

    @contextmanager
    def scratch(self, needed_bytes: float) -> Iterator[Path]:
        """A folder for one case, whose files and processes together take `needed_bytes`.

        Memory-backed files count as memory, so a case that would leave less than a third of it
        free keeps its files on disk.
        """
        spare = _memory("MemAvailable") - _memory("MemTotal") / 3
        fits = needed_bytes <= min(spare, shutil.disk_usage(self.directory).free)
        if not fits:
            self.notes.append("The files were on disk, because they did not fit in memory.")
        with scratch_in(self.directory if fits else TARGET) as folder:
            yield folder


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tiebreak-bench-", dir=parent) as folder:
        yield Path(folder)


def save(argv: Argv, path: Path) -> Path:
    """Runs a command with its stdout in `path`."""
    with path.open("wb") as file:
        subprocess.run(argv, check=True, stdout=file)
    return path
