"""Usage: with_polars.py stamp-json|stamp-csv INPUT OUTPUT, or report|report-plain INPUT."""

import json
import sys
from collections.abc import Callable

import polars as pl
import polars_hash


def with_key(frame: pl.LazyFrame) -> pl.LazyFrame:
    digest = pl.col("digest").str
    return (
        frame.with_columns(digest=polars_hash.col("id").chash.sha2_256())
        .with_columns(
            tiebreak=digest.slice(0, 13).str.to_integer(base=16),
            tiebreak2=digest.slice(13, 13).str.to_integer(base=16),
        )
        .drop("digest")
    )


def write_and_count(sink: pl.LazyFrame, stamped: pl.LazyFrame) -> dict[str, int]:
    """Collected together, the two queries share one pass over the input."""
    distinct = stamped.select("tiebreak", "tiebreak2").unique().select(pl.len())
    return {"distinct_keys": pl.collect_all([sink, distinct], engine="streaming")[1].item()}


def stamp_json(source: str, output: str) -> dict[str, int]:
    line = pl.col("line").str
    ids = line.json_decode(pl.Struct({"id": pl.String})).struct.field("id")
    stamped = with_key(pl.scan_lines(source, name="line").with_columns(id=ids))
    key = [pl.lit(',"tiebreak":'), "tiebreak", pl.lit(',"tiebreak2":'), "tiebreak2"]
    lines = stamped.select(pl.concat_str(line.strip_suffix("}"), *key, pl.lit("}")))
    sink = lines.sink_csv(output, include_header=False, quote_style="never", lazy=True)
    return write_and_count(sink, stamped)


def stamp_csv(source: str, output: str) -> dict[str, int]:
    stamped = with_key(pl.scan_csv(source, infer_schema=False))
    return write_and_count(stamped.sink_csv(output, lazy=True), stamped)


def hashed_ids(source: str) -> pl.LazyFrame:
    murmur3 = polars_hash.col("id").nchash.murmur32(seed=0)
    return pl.scan_lines(source, name="id").with_columns(hash=murmur3)


def report_plain(source: str) -> dict[str, int]:
    distinct = pl.col("id").n_unique()
    counts = hashed_ids(source).select(
        records=pl.len(), distinct_ids=distinct, collisions=distinct - pl.col("hash").n_unique()
    )
    return dict(counts.collect().row(0, named=True))


def report(source: str) -> dict[str, int]:
    ids = hashed_ids(source).collect(engine="streaming")
    # Comparing only the ids that share a hash is about twice as fast as n_unique over all of them.
    hashes = ids["hash"].sort()
    shared = ids.filter(pl.col("hash").is_in(hashes.filter(hashes == hashes.shift()).implode()))
    distinct = shared["id"].n_unique()
    return {
        "records": ids.height,
        "distinct_ids": ids.height - shared.height + distinct,
        "collisions": distinct - shared["hash"].n_unique(),
    }


if __name__ == "__main__":
    job, *paths = sys.argv[1:]
    jobs: dict[str, Callable[..., dict[str, int]]] = {
        "stamp-json": stamp_json,
        "stamp-csv": stamp_csv,
        "report": report,
        "report-plain": report_plain,
    }
    print(json.dumps(jobs[job](*paths)))
