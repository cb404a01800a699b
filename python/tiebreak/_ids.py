"""The types of ids and of columns of them."""

from collections.abc import Iterable
from typing import Protocol, SupportsIndex, TypeAlias
from uuid import UUID

Id: TypeAlias = str | SupportsIndex | UUID | tuple[str | SupportsIndex | UUID, ...]


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Ids: TypeAlias = Iterable[Id] | ArrowArray | ArrowStream
