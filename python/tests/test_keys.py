"""The keys of single ids and of columns, and the report."""

import json
import multiprocessing
import pickle
from datetime import date
from http import HTTPStatus
from typing import Any
from uuid import UUID

import polars as pl
import pyarrow as pa
import pytest
from support import ROOT, command, reference_key

import tiebreak

# More than one round of blocks.
MANY = 140_000


def test_keys_are_those_of_the_vectors() -> None:
    lines = (ROOT / "tests/data/hash-vectors.ndjson").read_bytes().splitlines()
    vectors = [json.loads(line) for line in lines]
    ids = [vector["id"] for vector in vectors]
    expected = [(vector["tiebreak"], vector["tiebreak2"]) for vector in vectors]
    assert [tiebreak.key(each) for each in ids] == expected
    assert list(tiebreak.keys(ids)) == expected
    assert list(tiebreak.keys(pl.Series(ids))) == expected


@pytest.mark.parametrize(
    ("value", "identity"),
    [
        (-7, "-7"),
        (10**30, "1" + "0" * 30),
        (HTTPStatus.OK, "200"),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        ({"$oid": "abc"}, "abc"),
        (("a",), "a"),
        (("é", 23), "2:é2:23"),
    ],
)
def test_each_kind_of_id_has_the_identity_of_its_json(value: Any, identity: str) -> None:
    assert tiebreak.key(value) == tiebreak.keys([value])[0] == reference_key(identity)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "is null"),
        (float("nan"), "is null"),
        ("", "is empty"),
        ((), "is empty"),
        (("a", ""), "is empty"),
        (True, "is a boolean"),
        (1.0, "is a number with a fraction"),
        (["a"], "is an array"),
        ({"a": 1}, "is an object"),
        ("\ud800", "holds half of a surrogate pair"),
        (b"a", "is of the type bytes"),
        (date(2020, 1, 2), "is of the type date"),
    ],
)
def test_a_bad_id_is_named_with_its_row(value: Any, reason: str) -> None:
    with pytest.raises(tiebreak.BadIdError, match=f"^the id {reason}"):
        tiebreak.key(value)
    with pytest.raises(tiebreak.BadIdError, match=f"^row 1: the id {reason}") as raised:
        tiebreak.keys(["a", value])
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.row, str(copy)) == (1, str(raised.value))


@pytest.mark.parametrize(
    "column",
    [
        iter(["1", 22, "3"]),
        pa.array(["0", "1", "22", "3"]).slice(1),
        pa.array(["1", "22", "3"], pa.large_string()),
        pa.array(["1", "22", "3"], pa.string_view()),
        pa.array(["1", "22", "3"]).dictionary_encode(),
        pa.array([1, 22, 3], pa.uint8()),
        pa.chunked_array([[1], [], [22, 3]]),
        pa.table({"id": ["1", "22", "3"]}).to_reader(1),
        pl.Series([1, 22, 3]),
        pl.Series(["1", "22", "3"], dtype=pl.Categorical),
    ],
    ids=lambda column: type(column).__name__,
)
def test_every_kind_of_column_gives_the_same_keys(column: Any) -> None:
    assert list(tiebreak.keys(column)) == [reference_key(each) for each in ("1", "22", "3")]


def test_the_columns_of_a_table_make_a_composite_id() -> None:
    table = pa.table({"site": ["x", "1", "12"], "slot": [0, 23, 3]})
    expected = [reference_key("1:12:23"), reference_key("2:121:3")]
    assert list(tiebreak.keys(table.slice(1))) == expected
    assert list(tiebreak.keys(table.to_batches()[0].to_struct_array().slice(1))) == expected
    assert list(tiebreak.keys(pl.DataFrame(table)[1:])) == expected


def test_a_long_column_keeps_its_order_and_blames_its_first_bad_row() -> None:
    ids = [f"id-{number}" for number in range(MANY)]
    firsts, seconds = map(list, zip(*map(reference_key, ids), strict=True))
    for column in (ids, pa.chunked_array([ids[:135_000], ids[135_000:]])):
        assert tiebreak.keys(column).to_pydict() == {"tiebreak": firsts, "tiebreak2": seconds}
    with pytest.raises(tiebreak.BadIdError, match=r"^row 135001: the id is empty"):
        tiebreak.keys(pa.chunked_array([ids[:135_000], ["a", "", *ids[:5000], None]]))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pa.array([1, None]), "row 1: the id is null"),
        (pa.array([None]), "row 0: the id is null"),
        (pa.array(["a", None]).dictionary_encode(), "row 1: the id is null"),
        (pa.array([{"a": "x"}, None]), "row 1: the id is null"),
        (pa.table({"a": ["x", "y"], "b": ["z", ""]}), "row 1: the id is empty"),
        (pa.array([1.0]), "row 0: the id has the Arrow type Float64"),
        (pa.array([b"a"]), "row 0: the id has the Arrow type Binary"),
    ],
)
def test_a_bad_arrow_column_is_refused(column: Any, message: str) -> None:
    for function in (tiebreak.keys, tiebreak.report):
        with pytest.raises(tiebreak.BadIdError, match=message):
            function(column)


def test_one_string_is_not_taken_for_its_letters() -> None:
    with pytest.raises(TypeError, match="got one str"):
        tiebreak.keys("order-1")


def test_keys_are_a_table_to_arrow_libraries() -> None:
    keys = tiebreak.keys(["a", "b"])
    assert pa.table(keys).to_pydict() == pa.record_batch(keys).to_pydict() == keys.to_pydict()
    assert pl.DataFrame(keys).rows() == [reference_key("a"), keys[-1]]
    assert pa.schema(keys).types == [pa.int64(), pa.int64()]
    assert pa.table(tiebreak.keys([])).shape == (0, 2)
    single = tiebreak.Stamper(hash="java", layout="single", field="hash").keys(["Aa"])
    assert pa.table(single).to_pydict() == {"hash": [2112]}


def work_on_all_cores() -> tuple[int, int]:
    return len(tiebreak.keys(range(10_000))), tiebreak.report(range(10_000))["distinct_ids"]


def test_a_forked_child_has_threads_of_its_own() -> None:
    assert work_on_all_cores() == (10_000, 10_000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(work_on_all_cores).get(timeout=120) == (10_000, 10_000)


def test_the_report_is_the_commands() -> None:
    ids = ["Aa", "BB", "Aa", "c"]
    ours = tiebreak.report(pa.array(ids))
    theirs = command("report", "-", "--format", "ids", "--json", stdin="\n".join(ids))
    assert (ours["distinct_ids"], ours["repeats"], ours["advice"]["next"]) == (
        3,
        1,
        theirs["advice"]["next"],
    )
    ours, theirs = (
        {row["name"]: row["collisions"] for row in each["hashers"]} for each in (ours, theirs)
    )
    assert ours == theirs
    assert ours["java"] == 1
    with pytest.raises(tiebreak.BadOptionError, match="md5"):
        tiebreak.report(ids, hash="md5")
