"""Finding the documents in an action of the clients' bulk helpers."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from tiebreak import _native
from tiebreak.errors import BadIdError


class ActionStamper:
    """Stamps actions where `tiebreak stamp` would stamp the bulk request that they become."""

    def __init__(self, stamper: _native.Stamper, id_fields: tuple[str, ...]) -> None:
        self._stamper = stamper
        self._is_keyed_by_action_id = id_fields in ((), ("_id",))

    def stamp(self, action: Any, row: int) -> Any:
        # elasticsearch-py's marker that flushes a chunk is a member of an enum.
        if isinstance(action, Enum):
            return action
        if not isinstance(action, Mapping):
            return self._document(action, {}, row)
        operation = action.get("_op_type", "index")
        outer = {"_id": action["_id"]} if "_id" in action else {}
        if operation == "delete":
            return action
        if operation == "update":
            # Unless it is a mapping, the `_source` of an update only says what to send back.
            if isinstance(action.get("_source"), Mapping):
                return {**action, "_source": self._update(action["_source"], outer, row)}
            return self._update(action, outer, row)
        if "_source" in action:
            return {**action, "_source": self._document(action["_source"], outer, row)}
        return self._stamper.stamp(action, row)

    def _document(self, document: Any, outer: dict[str, Any], row: int) -> Any:
        if isinstance(document, str):
            return self._document(document.encode(errors="surrogatepass"), outer, row).decode()
        if isinstance(document, bytes):
            if outer and self._is_keyed_by_action_id:
                return self._stamper.stamp_json(document, row, (outer["_id"],))
            return self._stamper.stamp_json(document, row)
        members = {**document, **outer} if isinstance(document, Mapping) else None
        return self._stamper.stamp(document, row, members)

    def _update(self, body: Mapping[str, Any], outer: dict[str, Any], row: int) -> dict[str, Any]:
        parts = {name: body[name] for name in ("doc", "upsert") if body.get(name) is not None}
        # Of two parts, one need not repeat the other's id.
        shared: dict[str, Any] = {}
        for part in parts.values():
            if isinstance(part, Mapping):
                shared.update(part)
        stamped = {}
        for name, part in parts.items():
            members = {**shared, **part, **outer} if isinstance(part, Mapping) else None
            stamped[name] = self._stamper.stamp(part, row, members)
        fields = self._stamper.key_fields
        if len({tuple(part[field] for field in fields) for part in stamped.values()}) > 1:
            raise BadIdError("doc and upsert have different ids", row)
        return {**body, **stamped}
