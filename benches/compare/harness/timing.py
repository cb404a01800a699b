"""Times whole processes side by side, and checks what they answer."""

import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

Argv = Sequence[str | Path]


class WrongAnswer(Exception):
    """A contender failed, or its answer did not pass its check."""


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise WrongAnswer(f"{what}: found {found}, expected {expected}")


def shown(argv: Argv) -> str:
    return shlex.join(map(str, argv))


@dataclass(frozen=True)
class Contender:
    """One way to do a job."""

    name: str
    argv: Argv
    # Takes what the first run printed, and raises WrongAnswer.
    check: Callable[[str], None]
    # The file that the command makes. It is deleted after each run, outside the timing.
    output: Path | None = None
    # The command prints its result, so stdout goes to `output`.
    redirect: bool = False
    # A command to pipe in. Its memory and CPU time are not counted.
    feed: Argv | None = None
    # 1 for a command that is meant to make a finding.
    exit_code: int = 0


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


@dataclass
class Timing:
    """A contender's runs, or why there are none."""

    name: str
    command: str
    runs: list[Run] = field(default_factory=list)
    output_bytes: int | None = None
    error: str | None = None

    @property
    def seconds(self) -> float | None:
        return statistics.median(run.seconds for run in self.runs) if self.runs else None

    @property
    def cores(self) -> float | None:
        used = [run.cpu_seconds / run.seconds for run in self.runs]
        return statistics.median(used) if used else None

    @property
    def peak_bytes(self) -> int | None:
        return max((run.peak_bytes for run in self.runs), default=None)


def race(contenders: Sequence[Contender], runs: int | None) -> list[Timing]:
    """Runs the contenders in turns, so that a slow spell of the machine falls on all of them.

    Without a number of `runs`, each gets five, three if it takes over half a second, and one if
    over four seconds.
    """
    timings = [Timing(contender.name, shown(contender.argv)) for contender in contenders]
    pairs = list(zip(contenders, timings, strict=True))
    while due := [pair for pair in pairs if _wants_a_run(pair[1], runs)]:
        for contender, timing in due:
            _take_turn(contender, timing)
    return timings


def _wants_a_run(timing: Timing, runs: int | None) -> bool:
    seconds = timing.seconds or 0
    wanted = runs or (1 if seconds > 4 else 3 if seconds > 0.5 else 5)
    return timing.error is None and len(timing.runs) < wanted


def _take_turn(contender: Contender, timing: Timing) -> None:
    try:
        run, printed = _run_once(contender)
        if not timing.runs:
            contender.check(printed)
        if contender.output:
            size = contender.output.stat().st_size
            timing.output_bytes = timing.output_bytes or size
            expect("size of the output, against the first run's", size, timing.output_bytes)
        timing.runs.append(run)
    except (WrongAnswer, FileNotFoundError) as error:
        timing.runs.clear()
        timing.error = str(error)
        print(f"{contender.name} failed: {error}", file=sys.stderr)
    finally:
        if contender.output:
            contender.output.unlink(missing_ok=True)


def _run_once(contender: Contender) -> tuple[Run, str]:
    with ExitStack() as stack:
        usage = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "usage"
        # A child of this process would inherit its peak memory; a child of GNU time starts small.
        argv: Argv = ["time", "-q", "--format=%U %S %M", f"--output={usage}", *contender.argv]
        sink = None
        if contender.redirect and contender.output:
            sink = stack.enter_context(contender.output.open("wb"))
        start = time.perf_counter()
        source = None
        if contender.feed:
            feeder = subprocess.Popen(contender.feed, stdout=subprocess.PIPE)
            source = stack.enter_context(feeder).stdout
        result = subprocess.run(
            argv,
            stdin=source or subprocess.DEVNULL,
            stdout=sink or subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        seconds = time.perf_counter() - start
        if result.returncode != contender.exit_code:
            message = " ".join(result.stderr.split())[-300:]
            raise WrongAnswer(f"exit {result.returncode}: {message}")
        user, system, kibibytes = usage.read_text().split()
    return Run(seconds, float(user) + float(system), int(kibibytes) * 1024), result.stdout or ""
