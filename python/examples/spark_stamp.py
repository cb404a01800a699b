"""Stamps Parquet files on Spark: `spark-submit spark_stamp.py IN OUT [ID_COLUMN]`.

Each executor needs tiebreak, and the PyArrow and pandas that `mapInArrow` asks for. A key depends
on its id alone, so nothing is shuffled.
"""

import sys
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import LongType, StructField, StructType

import tiebreak


def stamp(documents: DataFrame, id_column: str = "id") -> DataFrame:
    def add_keys(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            keys = pa.record_batch(tiebreak.keys(batch[id_column]))
            names = batch.column_names + keys.column_names
            yield pa.record_batch(batch.columns + keys.columns, names=names)

    key_fields = [StructField(name, LongType()) for name in ("tiebreak", "tiebreak2")]
    return documents.mapInArrow(add_keys, StructType(documents.schema.fields + key_fields))


if __name__ == "__main__":
    source, destination, *id_column = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    stamp(spark.read.parquet(source), *id_column).write.parquet(destination)
