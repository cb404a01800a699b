"""`load` beside its peers and the server's own limit, and `backfill` beside `load`."""

import gzip
import json
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from itertools import count, islice
from pathlib import Path

from benches.cluster.server import Index, call, key
from benches.harness.setup import ROOT, TARGET, Bench, output_of, require, save
from benches.harness.tables import SPEED, Row, Table, at_least, at_most, fastest, ratio
from benches.harness.timing import Argv, Contender, Timing, race

HERE = Path(__file__).resolve().parent
BATCH = 5000
ELASTICDUMP = "6.125.1"

# Puts the index into the state that a run starts from.
Turn = tuple[Callable[[], object], Contender]


def _mapped(**fields_by_type: str) -> dict[str, object]:
    pairs = fields_by_type.items()
    return {field: {"type": kind} for kind, fields in pairs for field in fields.split()}


def cities(bench: Bench) -> Table:
    archive = ROOT / "datasets/real/cities.ndjson.gz"
    if not archive.exists():
        output_of([ROOT / "datasets/build-real"])
    properties = _mapped(
        long="geonameid population",
        text="name",
        float="latitude longitude",
        keyword="countrycode timezone admin1code",
    )
    with bench.scratch(500e6) as folder, gzip.open(archive) as lines:
        source = folder / "input.ndjson"
        source.write_bytes(b"".join(islice(lines, bench.scaled(234_908))))
        return _compare(bench, "cities", source, "geonameid", properties)


def orders(bench: Bench) -> Table:
    properties = _mapped(
        keyword="id status tags",
        date="created_at",
        double="total",
        long="quantity",
        boolean="gift",
        text="note",
    )
    properties["address"] = {"properties": _mapped(keyword="city zip")}
    documents = bench.scaled(1_000_000)
    with bench.scratch(2000 * documents) as folder:
        source = save(bench.generator("documents", documents), folder / "input.ndjson")
        return _compare(bench, "orders", source, "id", properties)


def _prepare(source: Path, id_field: str) -> tuple[int, int]:
    """Writes what the other contenders read. Gives the count and the checksum of the keys."""
    documents = key_sum = 0
    folder = source.parent
    for name in ("plain", "stamped"):
        (folder / name).mkdir()
    with source.open() as lines, (folder / "hits.ndjson").open("w") as hits:
        for number in count():
            plain, stamped = [], []
            for line in map(str.rstrip, islice(lines, BATCH)):
                identity = str(json.loads(line)[id_field])
                first, second = key(identity)
                action = json.dumps({"index": {"_id": identity}}, separators=(",", ":"))
                plain.append(f"{action}\n{line}\n")
                stamped.append(f'{action}\n{line[:-1]},"tiebreak":{first},"tiebreak2":{second}}}\n')
                hits.write(f'{{"_id":{json.dumps(identity)},"_source":{line}}}\n')
                key_sum += first % 1000 + second % 1000
            if not plain:
                break
            documents += len(plain)
            (folder / "plain" / f"{number:06}").write_text("".join(plain))
            (folder / "stamped" / f"{number:06}").write_text("".join(stamped))
    return documents, key_sum


def _elasticdump() -> Path:
    prefix = TARGET / "npm" / f"elasticdump-{ELASTICDUMP}"
    program = prefix / "node_modules/.bin/elasticdump"
    if not program.exists():
        npm = require("npm", "it is needed to fetch elasticdump")
        output_of([npm, "install", "--silent", "--prefix", prefix, f"elasticdump@{ELASTICDUMP}"])
    return program


def _take_turns(turns: Sequence[Turn], runs: Sequence[int]) -> list[Timing]:
    """As `race`, with the index prepared before every run and checked after it."""
    timings: dict[int, Timing] = {}
    for run in range(max(runs)):
        for at, (prepare, contender) in enumerate(turns):
            earlier = timings.get(at)
            if run < runs[at] and not (earlier and earlier.error):
                prepare()
                timings[at] = latest = race([contender], 1)[0]
                if earlier and not latest.error:
                    latest.runs[:0] = earlier.runs
    return list(timings.values())


def _compare(
    bench: Bench, what: str, source: Path, id_field: str, properties: dict[str, object]
) -> Table:
    index = Index(properties, *_prepare(source, id_field))
    bench.versions |= {
        "OpenSearch": call("GET", "/")["version"]["number"],
        "opensearch-py": metadata.version("opensearch-py"),
        "elasticdump": ELASTICDUMP,
    }

    def bodies(name: str) -> Argv:
        return [sys.executable, HERE / "send_bodies.py", index.url, source.parent / name]

    def fill_unstamped() -> None:
        index.reset()
        output_of(bodies("plain"))

    def stamping(name: str, argv: Argv) -> Contender:
        return Contender(name, argv, lambda _: index.check_keys())

    def peer(name: str, argv: Argv) -> Turn:
        return index.reset, Contender(f"{name} (no key)", argv, lambda _: index.check_count())

    load: Argv = [bench.binary, "load", source, "--id", id_field, "--to", index.url]
    backfill: Argv = [bench.binary, "backfill", index.url]
    on_cluster: Argv = [*backfill, "--on-cluster", "--allow-rewrite"]
    python: Argv = [sys.executable, HERE / "with_opensearch_py.py", index.url, source, id_field]
    dump: Argv = [_elasticdump(), f"--input={source.parent}/hits.ndjson", f"--output={index.url}"]
    turns = [
        (index.reset, stamping("tiebreak load", load)),
        (index.reset, stamping("pre-built stamped bodies", bodies("stamped"))),
        (fill_unstamped, stamping("tiebreak backfill", backfill)),
        (fill_unstamped, stamping("tiebreak backfill --on-cluster", on_cluster)),
        peer("opensearch-py parallel_bulk", python),
        peer("elasticdump", [*dump, f"--limit={BATCH}", "--noRefresh", "--quiet"]),
    ]
    runs = bench.runs or 5
    try:
        # The server's compiler needs a few hundred thousand documents to settle.
        _take_turns(turns[:3], [max(1, min(3, 750_000 // index.documents))] * 3)
        timings = _take_turns(turns, [runs, runs, runs, 1, (runs + 1) // 2, 1])
    finally:
        index.delete()
    return _table(f"{index.documents:,} {what}", index.documents, timings)


def _table(title: str, documents: int, timings: list[Timing]) -> Table:
    load, bodies, backfill = (timing.seconds for timing in timings[:3])
    peer = fastest(timings[-2:])
    over_bodies, of_load = ratio(load, bodies), ratio(load, backfill)
    targets = {
        0: [at_least(ratio(peer, load), 3), at_most(over_bodies, 1.1, "× the bodies' time")],
        2: [at_least(of_load, 0.5, "× load's speed")],
    }
    rows = [
        Row(timing, ratio(peer, timing.seconds), targets.get(at, ()))
        for at, timing in enumerate(timings)
    ]
    notes = []
    if load and over_bodies and of_load:
        notes.append(
            f"`load` indexed {documents / load:,.0f} documents a second, in {over_bodies:.2f}× the"
            f" time of the bodies. `backfill` ran at {of_load:.2f}× its speed."
        )
    return Table(title, SPEED, rows, notes)
