"""Results, their targets, and both as Markdown. A figure is None where its contender failed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from compare.harness.timing import Timing

MB = 1_000_000


@dataclass(frozen=True)
class Target:
    text: str
    met: bool | None


def at_least(value: float | None, limit: float, unit: str = "×") -> Target:
    return Target(f"≥ {limit:g}{unit}", None if value is None else value >= limit)


def at_most(value: float | None, limit: float, unit: str = "×") -> Target:
    return Target(f"≤ {limit:g}{unit}", None if value is None else value <= limit)


def within_memory(timing: Timing, megabytes: float) -> Target:
    return at_most(ratio(timing.peak_bytes, MB), megabytes, " MB")


def ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below else None


def fastest(timings: Iterable[Timing]) -> float | None:
    """The lowest time. With one of them missing, nobody knows what the fastest is."""
    seconds = [timing.seconds for timing in timings]
    return None if None in seconds else min(filter(None, seconds))


@dataclass(frozen=True)
class Row:
    timing: Timing
    ratio: float | None
    targets: Sequence[Target] = ()


@dataclass(frozen=True)
class Table:
    title: str
    ratio_heading: str
    rows: list[Row]
    notes: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        header = ["Command", "Time", "Runs", "Cores", "Peak RSS", self.ratio_heading, "Target"]
        failures = [
            f"{row.timing.name} failed: {row.timing.error}" for row in self.rows if row.timing.error
        ]
        table = markdown_table(header, map(_cells, self.rows), numeric=range(1, 6))
        return "\n\n".join([f"### {self.title}", table, *self.notes, *failures]) + "\n"


SPEED = "Speed ÷ fastest peer's"


def speed_rows(timings: Iterable[Timing], peer_seconds: float | None) -> list[Row]:
    """Rows without a target, for a table under the heading SPEED."""
    return [Row(timing, ratio(peer_seconds, timing.seconds)) for timing in timings]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: range) -> str:
    rule = ["---:" if column in numeric else "---" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def _cells(row: Row) -> list[str]:
    def figure(value: float | None, pattern: str) -> str:
        return "" if value is None else pattern.format(value)

    verdicts = {True: "met", False: "**missed**", None: "not measured"}
    return [
        row.timing.name,
        figure(row.timing.seconds, "{:.3f} s") or "**failed**",
        str(len(row.timing.runs)),
        figure(row.timing.cores, "{:.1f}"),
        figure(ratio(row.timing.peak_bytes, MB), "{:,.0f} MB"),
        figure(row.ratio, "{:.2f}×"),
        "; ".join(f"{target.text}: {verdicts[target.met]}" for target in row.targets),
    ]
