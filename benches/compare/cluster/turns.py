"""Contenders that take turns on one index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from compare.cluster.server import call
from compare.harness.setup import Bench
from compare.harness.timing import Contender, Timing, race

# The server's compiler needs about this many documents to settle.
WARM = 750_000


@dataclass(frozen=True)
class Turn:
    # Puts the index into the state that a run starts from.
    prepare: Callable[[], object]
    contender: Contender
    runs: int


def take_turns(bench: Bench, turns: Sequence[Turn], *, warms_up: bool = True) -> list[Timing]:
    """As `race`, with the index prepared before each run and checked after.

    To warm the server up, the first turn is repeated. It must then be one that writes.
    """
    bench.versions["OpenSearch"] = call("GET", "/")["version"]["number"]
    while warms_up and _indexed_so_far() < bench.scaled(WARM):
        if _run(turns[0]).error:
            break
    timings: dict[int, Timing] = {}
    for run in range(bench.runs or max(turn.runs for turn in turns)):
        for at, turn in enumerate(turns):
            earlier = timings.get(at)
            if run < (bench.runs or turn.runs) and not (earlier and earlier.error):
                timings[at] = latest = _run(turn)
                if earlier and not latest.error:
                    latest.runs[:0] = earlier.runs
    return list(timings.values())


def _run(turn: Turn) -> Timing:
    turn.prepare()
    return race([turn.contender], 1)[0]


def _indexed_so_far() -> int:
    nodes = call("GET", "/_nodes/stats/indices/indexing")["nodes"].values()
    return sum(node["indices"]["indexing"]["index_total"] for node in nodes)
