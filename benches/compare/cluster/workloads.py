"""The documents that are loaded, in the form that each contender reads."""

import gzip
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from compare.cluster.server import KEY_MAPPING, Index, key
from compare.harness.setup import Bench, real_data, save
from compare.harness.timing import Argv

BATCH = 5000


def mapped(**fields_by_type: str) -> dict[str, object]:
    pairs = fields_by_type.items()
    return {field: {"type": kind} for kind, fields in pairs for field in fields.split()}


def with_key(document: str, identity: str) -> str:
    first, second = key(identity)
    return f'{document[:-1]},"tiebreak":{first},"tiebreak2":{second}}}'


def write_bodies(folder: Path, documents: Iterable[tuple[str, str]], index: Index) -> Argv:
    """Writes (id, document) pairs as bulk bodies, and gives the command that sends them."""
    folder.mkdir()
    lines = (f'{{"index":{{"_id":{json.dumps(name)}}}}}\n{text}\n' for name, text in documents)
    for number in count():
        if not (body := "".join(islice(lines, BATCH))):
            break
        (folder / f"{number:06}").write_text(body)
    return [sys.executable, Path(__file__).with_name("send_bodies.py"), index.url, folder]


@dataclass(frozen=True)
class Workload:
    title: str
    source: Path
    id_field: str
    ids: list[str]
    index: Index
    # Over all the ids, the sum of the last three digits of each field of the key.
    key_sum: int

    def documents(self) -> Iterator[tuple[str, str]]:
        with self.source.open() as lines:
            yield from zip(self.ids, map(str.rstrip, lines), strict=True)

    def plain_bodies(self) -> Argv:
        return write_bodies(self.source.with_name("plain"), self.documents(), self.index)

    def stamped_bodies(self) -> Argv:
        stamped = ((name, with_key(text, name)) for name, text in self.documents())
        return write_bodies(self.source.with_name("stamped"), stamped, self.index)

    def hits(self) -> Path:
        """As elasticdump reads them."""
        path = self.source.with_name("hits.ndjson")
        with path.open("w") as file:
            for name, text in self.documents():
                file.write(f'{{"_id":{json.dumps(name)},"_source":{text}}}\n')
        return path


@contextmanager
def _workload(
    what: str, source: Path, id_field: str, properties: dict[str, object]
) -> Iterator[Workload]:
    with source.open() as lines:
        ids = [str(json.loads(line)[id_field]) for line in lines]
    key_sum = sum(value % 1000 for identity in ids for value in key(identity))
    index = Index(properties | KEY_MAPPING, len(ids))
    try:
        yield Workload(f"{len(ids):,} {what}", source, id_field, ids, index, key_sum)
    finally:
        index.delete()


@contextmanager
def cities(bench: Bench) -> Iterator[Workload]:
    archive = real_data("cities.ndjson.gz")
    properties = mapped(
        long="geonameid population",
        text="name",
        float="latitude longitude",
        keyword="countrycode timezone admin1code",
    )
    with bench.scratch(500e6) as folder, gzip.open(archive) as lines:
        source = folder / "input.ndjson"
        source.write_bytes(b"".join(islice(lines, bench.scaled(234_908))))
        with _workload("cities", source, "geonameid", properties) as workload:
            yield workload


@contextmanager
def orders(bench: Bench) -> Iterator[Workload]:
    properties = mapped(
        keyword="id status tags",
        date="created_at",
        double="total",
        long="quantity",
        boolean="gift",
        text="note",
    )
    properties["address"] = {"properties": mapped(keyword="city zip")}
    documents = bench.scaled(1_000_000)
    with bench.scratch(1500 * documents) as folder:
        source = save(bench.generator("documents", documents), folder / "input.ndjson")
        with _workload("orders", source, "id", properties) as workload:
            yield workload
