"""Runs each example against the hash vectors. `scripts/check-examples` installs what it needs."""

import json
import subprocess
import sys
import unittest
from pathlib import Path

from pyspark.sql import SparkSession

HERE = Path(__file__).resolve().parent
VECTORS = HERE.parents[1] / "tests/data/hash-vectors.ndjson"
KEYS: dict[str, tuple[int, int]] = {
    vector["id"]: (vector["tiebreak"], vector["tiebreak2"])
    for vector in map(json.loads, VECTORS.read_bytes().splitlines())
}


class Programs(unittest.TestCase):
    def assert_prints_the_keys(self, program: str, source: str) -> None:
        ids = "".join(f"{identity}\n" for identity in KEYS).encode()
        printed = subprocess.check_output([program, HERE / source], input=ids)
        keys = [tuple(map(int, line.split())) for line in printed.splitlines()]
        self.assertEqual(keys, list(KEYS.values()))

    def test_java(self) -> None:
        self.assert_prints_the_keys("java", "java/Tiebreak.java")

    def test_node(self) -> None:
        self.assert_prints_the_keys("node", "node/tiebreak.mjs")

    def test_python(self) -> None:
        self.assert_prints_the_keys(sys.executable, "python/tiebreak_key.py")


class SparkSql(unittest.TestCase):
    spark: SparkSession

    @classmethod
    def setUpClass(cls) -> None:
        builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
        cls.spark = builder.config("spark.sql.shuffle.partitions", "1").getOrCreate()
        cls.addClassCleanup(cls.spark.stop)

    def stamp(self, documents: str) -> dict[object, tuple[int, int]]:
        self.spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW documents AS {documents}")
        self.spark.sql((HERE / "spark/stamp.sql").read_text())
        rows = self.spark.table("stamped").collect()
        return {row.id: (row.tiebreak, row.tiebreak2) for row in rows}

    def findings(self) -> dict[str, int]:
        return dict(self.spark.sql((HERE / "spark/check.sql").read_text()).collect()[0].asDict())

    def test_keys_are_those_of_the_vectors(self) -> None:
        self.spark.read.json(str(VECTORS)).createOrReplaceTempView("vectors")
        self.assertEqual(self.stamp("SELECT id FROM vectors"), KEYS)
        self.assertEqual(self.findings(), {"without_id": 0, "repeated_ids": 0, "key_collisions": 0})

    def test_an_integer_id_has_the_key_of_its_digits(self) -> None:
        keys = self.stamp("SELECT * FROM VALUES (42L), (-7L), (9007199254740993L) AS t(id)")
        self.assertEqual(keys, {number: KEYS[str(number)] for number in (42, -7, 2**53 + 1)})

    def test_the_check_counts_missing_and_repeated_ids(self) -> None:
        self.stamp("SELECT * FROM VALUES ('a'), ('b'), ('a'), (''), (NULL) AS t(id)")
        self.assertEqual(self.findings(), {"without_id": 2, "repeated_ids": 1, "key_collisions": 0})

    def test_the_check_counts_collisions(self) -> None:
        self.spark.sql(
            "CREATE OR REPLACE TEMPORARY VIEW stamped AS SELECT * FROM "
            "VALUES ('a', 1, 2), ('b', 1, 2), ('c', 1, 3) AS t(id, tiebreak, tiebreak2)"
        )
        self.assertEqual(self.findings(), {"without_id": 0, "repeated_ids": 0, "key_collisions": 1})


if __name__ == "__main__":
    unittest.main(verbosity=2)
