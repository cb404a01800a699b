"""Arguments that take one name or several."""

from collections.abc import Sequence
from typing import TypeAlias

Names: TypeAlias = str | Sequence[str]


def as_tuple(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
