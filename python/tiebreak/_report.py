"""The collision report."""

import json
from typing import Any

from tiebreak import _native
from tiebreak._ids import Ids
from tiebreak._names import Names, as_tuple


def report(
    ids: Ids, *, hash: Names = (), examples: int = 5, project: int | None = None
) -> dict[str, Any]:
    """Counts each hasher's collisions among `ids`, and gives what `tiebreak report --json` prints.

    `ids` is anything that `keys` takes. `hash` names the hashers or key layouts to test; by default
    it tests all. `examples` is how many repeated ids, and groups of each hasher, are named; the
    `line` of an example counts from 1. `project` is the number of ids to project to.

    >>> found = report(["Aa", "BB", "Aa"], hash="java")
    >>> found["distinct_ids"], found["repeats"], found["hashers"][0]["collisions"]
    (2, 1, 1)
    """
    found: dict[str, Any] = json.loads(_native.report(ids, as_tuple(hash), examples, project))
    return found
