"""Stamping documents and bulk actions."""

import asyncio
import copy
import json
import pickle
from collections.abc import AsyncIterator
from datetime import date
from types import MappingProxyType
from typing import Any

import pytest
from support import ROOT, reference_fields

import tiebreak

KEY = reference_fields("a")


def vectors() -> list[dict[str, Any]]:
    """Those that a dict can hold."""
    every = map(json.loads, (ROOT / "docs/key-vectors.ndjson").read_bytes().splitlines())
    return [each for each in every if "document" in each and each.get("error") != "present-twice"]


@pytest.mark.parametrize("vector", vectors(), ids=lambda vector: vector["case"])
def test_documents_agree_with_the_specification(vector: dict[str, Any]) -> None:
    options = {"hash": vector["hash"], "layout": vector["key"], "field": vector["field"]}
    stamper = pickle.loads(pickle.dumps(tiebreak.Stamper(vector["ids"], **options)))
    document = json.loads(vector["document"])
    if "error" in vector:
        with pytest.raises(tiebreak.BadIdError):
            stamper.stamp(document)
    else:
        assert stamper.stamp(document) == json.loads(vector["stamped"])


def test_stamping_copies_the_document_and_reads_only_its_id() -> None:
    document = {"user": {"id": "a", "since": date(2020, 1, 2)}, "blob": object()}
    assert tiebreak.stamp(MappingProxyType(document), id="user.id") == document | KEY
    assert list(document) == ["user", "blob"]
    assert tiebreak.stamp({"_id": "a", "id": "b"}) == {"_id": "a", "id": "b"} | KEY
    composite = tiebreak.stamp({"x": 1, "y": 23}, id=["x", "y"])
    assert composite == {"x": 1, "y": 23} | reference_fields("1:12:23")


def test_another_key_is_overwritten_only_when_asked() -> None:
    assert tiebreak.stamp({"id": "a"} | KEY) == {"id": "a"} | KEY
    with pytest.raises(tiebreak.KeyDiffersError, match=r"already holds.*restamp=True"):
        tiebreak.stamp({"id": "a", "tiebreak": 1})
    assert tiebreak.stamp({"id": "a", "tiebreak": 1}, restamp=True) == {"id": "a"} | KEY


def test_errors_say_what_is_wrong_with_a_document() -> None:
    looped: dict[str, Any] = {"sku": 1}
    looped["left"] = looped["right"] = looped["up"] = looped["down"] = looped
    with pytest.raises(tiebreak.BadIdError, match=r'no id field "id".*"sku".*id='):
        tiebreak.stamp(looped)
    with pytest.raises(tiebreak.BadIdError, match="is an object"):
        tiebreak.stamp(looped, id="left")
    with pytest.raises(tiebreak.BadIdError, match='field "id" is of the type date'):
        tiebreak.stamp({"id": date(2020, 1, 2)})
    with pytest.raises(tiebreak.BadDocumentError, match="present twice"):
        tiebreak.stamp({"a.b": 1, "a": {"b": 1}}, id="a.b")
    with pytest.raises(tiebreak.BadOptionError, match="overwrite the id"):
        tiebreak.stamp({}, id="tiebreak")


UPDATE = {"_op_type": "update", "_id": "a"}
TEXT = '{"id":"b","total":1.10}'
STAMPED_TEXT = f'{TEXT[:-1]},"tiebreak":{KEY["tiebreak"]},"tiebreak2":{KEY["tiebreak2"]}}}'


@pytest.mark.parametrize(
    ("action", "changes"),
    [
        ({"_index": "i", "id": "a"}, KEY),
        ({"_id": "a", "id": "b"}, KEY),
        ({"_id": "a", "_source": {"id": "b"}}, {"_source": {"id": "b"} | KEY}),
        ({"_op_type": "create", "_source": {"id": "a"}}, {"_source": {"id": "a"} | KEY}),
        ({"_id": "a", "_source": TEXT}, {"_source": STAMPED_TEXT}),
        ({"_id": "a", "_source": TEXT.encode()}, {"_source": STAMPED_TEXT.encode()}),
        ({"_op_type": "delete", "_id": "a"}, {}),
        (UPDATE | {"script": "x"}, {}),
        (UPDATE | {"script": "x", "upsert": {}}, {"upsert": KEY}),
        (UPDATE | {"doc": {}, "_source": True}, {"doc": KEY}),
        (UPDATE | {"_source": {"doc": {}, "upsert": {}}}, {"_source": {"doc": KEY, "upsert": KEY}}),
    ],
)
def test_the_key_goes_where_the_helper_finds_the_document(action: Any, changes: Any) -> None:
    before = copy.deepcopy(action)
    assert list(tiebreak.stamp_actions([action])) == [action | changes]
    assert action == before


def test_a_named_id_is_read_from_the_document() -> None:
    update = {"_op_type": "update", "_id": "b", "doc": {}, "upsert": {"sku": "a"}}
    [stamped] = tiebreak.stamp_actions([update], id="sku")
    assert stamped == update | {"doc": KEY, "upsert": {"sku": "a"} | KEY}
    [text] = tiebreak.stamp_actions(['{"sku":"a"}'], id="sku")
    assert json.loads(text) == {"sku": "a"} | KEY
    with pytest.raises(tiebreak.BadIdError, match="row 1: doc and upsert have different ids"):
        list(tiebreak.stamp_actions([update, update | {"doc": {"sku": "c"}}], id="sku"))


def test_async_actions_are_stamped_and_counted() -> None:
    async def actions() -> AsyncIterator[dict[str, Any]]:
        yield {"id": "a"}
        yield {"id": None}

    async def read() -> None:
        stamped = tiebreak.stamp_actions(actions())
        assert await anext(stamped) == {"id": "a"} | KEY
        with pytest.raises(tiebreak.BadIdError, match='row 1: the id field "id" is null'):
            await anext(stamped)

    asyncio.run(read())
