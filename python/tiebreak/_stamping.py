"""Keys for ids, columns, documents and bulk actions."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, Literal, TypeVar, overload

from tiebreak import _native
from tiebreak._actions import ActionStamper
from tiebreak._ids import Id, Ids
from tiebreak._names import Names, as_tuple

Action = TypeVar("Action")


class Stamper:
    """Makes keys under a scheme of your choice. The functions of the same names use the default.

    The arguments are the command's `--id`, `--hash`, `--key`, `--field` and `--restamp`. A stamper
    can be shared between threads, and pickled.

    >>> Stamper(hash="java", layout="single", field="order").stamp({"id": "Aa"})
    {'id': 'Aa', 'order': 2112}
    """

    def __init__(
        self,
        id: Names = (),
        *,
        hash: str = "sha256",
        layout: Literal["pair", "single"] = "pair",
        field: str = "tiebreak",
        restamp: bool = False,
    ) -> None:
        self._id_fields = as_tuple(id)
        self._remake = partial(type(self), hash=hash, layout=layout, field=field, restamp=restamp)
        self._native = _native.Stamper(self._id_fields, hash, layout, field, restamp)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._remake, (self._id_fields,)

    def key(self, id: Id) -> tuple[int, ...]:
        """As `tiebreak.key`."""
        return self._native.key(id)

    def keys(self, ids: Ids) -> _native.Keys:
        """As `tiebreak.keys`."""
        return self._native.keys(ids)

    def stamp(self, document: Mapping[str, Any]) -> dict[str, Any]:
        """As `tiebreak.stamp`."""
        return self._native.stamp(document)

    @overload
    def stamp_actions(self, actions: Iterable[Action]) -> Iterator[Action]: ...
    @overload
    def stamp_actions(self, actions: AsyncIterable[Action]) -> AsyncIterator[Action]: ...
    def stamp_actions(self, actions: Any) -> Any:
        """As `tiebreak.stamp_actions`."""
        if isinstance(actions, str | bytes | Mapping):
            raise TypeError(
                f"expected an iterable of actions, and got one {type(actions).__name__}"
            )
        stamper = ActionStamper(self._native, self._id_fields)
        if isinstance(actions, AsyncIterable):
            return _stamp_each_async(stamper, actions)
        return (stamper.stamp(action, row) for row, action in enumerate(actions))


async def _stamp_each_async(
    stamper: ActionStamper, actions: AsyncIterable[Any]
) -> AsyncIterator[Any]:
    row = 0
    async for action in actions:
        yield stamper.stamp(action, row)
        row += 1


_DEFAULT = Stamper()._native


@lru_cache(maxsize=64)
def _stamper_for(id: Names, restamp: bool) -> _native.Stamper:
    return Stamper(id, restamp=restamp)._native


def key(id: Id) -> tuple[int, ...]:
    """The key of an id: a string, an integer, a UUID, or a tuple of those for a composite id.

    Anything else raises `BadIdError`.

    >>> key("order-1")
    (205600656289062, 2687293316269060)
    >>> key(42) == key("42")
    True
    """
    return _DEFAULT.key(id)


def keys(ids: Ids) -> _native.Keys:
    """The key of each id, as an Arrow table with the columns `tiebreak` and `tiebreak2`.

    `ids` is an iterable of what `key` takes, or an Arrow array or stream of strings or integers,
    such as a Polars series or a PyArrow column. The columns of a table make a composite id. The
    hashing runs on all cores, without the GIL. A `BadIdError` names the row.

    >>> keys(["order-1"]).to_pydict()
    {'tiebreak': [205600656289062], 'tiebreak2': [2687293316269060]}
    """
    return _DEFAULT.keys(ids)


def stamp(document: Mapping[str, Any], id: Names = (), *, restamp: bool = False) -> dict[str, Any]:
    """A shallow copy of `document`, with its key added.

    `id` names the id's field, with dots for a nested one, or several fields for a composite id. The
    default is `_id`, else `id`. Another value in the key's field raises `KeyDiffersError`, unless
    `restamp` is set.

    >>> stamp({"sku": 42}, id="sku")
    {'sku': 42, 'tiebreak': 2028005362804072, 'tiebreak2': 4096405056900817}
    """
    if id == () and not restamp:
        return _DEFAULT.stamp(document)
    return _stamper_for(id if type(id) is str else as_tuple(id), restamp).stamp(document)


@overload
def stamp_actions(
    actions: Iterable[Action], id: Names = (), *, restamp: bool = False
) -> Iterator[Action]: ...
@overload
def stamp_actions(
    actions: AsyncIterable[Action], id: Names = (), *, restamp: bool = False
) -> AsyncIterator[Action]: ...
def stamp_actions(actions: Any, id: Names = (), *, restamp: bool = False) -> Any:
    """Stamps actions, one at a time, on their way to a client's `helpers.bulk` or `async_bulk`.

    The key goes in `_source`, or in the action itself if it has none, and for an update in `doc`
    and `upsert`. A delete, or an update that has only a script, is passed on as it is. `id` and
    `restamp` are as for `stamp`, and `_id` means the action's. No action is changed in place.

    >>> next(stamp_actions([{"_id": "order-1", "_source": {}}]))
    {'_id': 'order-1', '_source': {'tiebreak': 205600656289062, 'tiebreak2': 2687293316269060}}
    """
    return Stamper(id, restamp=restamp).stamp_actions(actions)
