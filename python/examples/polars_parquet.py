"""Stamps a Parquet file: `python polars_parquet.py IN.parquet OUT.parquet [ID_COLUMN]`."""

import sys

import polars as pl

import tiebreak


def stamp_parquet(source: str, destination: str, id_column: str = "id") -> None:
    orders = pl.read_parquet(source)
    keys = pl.DataFrame(tiebreak.keys(orders[id_column]))
    if keys.is_duplicated().any():
        raise SystemExit(f"{source}: some rows have the same key; is {id_column} unique?")
    orders.with_columns(keys.get_columns()).write_parquet(destination)


if __name__ == "__main__":
    stamp_parquet(*sys.argv[1:])
