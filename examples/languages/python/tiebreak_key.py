"""The default tiebreak key. As a program, it prints the key of each line of stdin."""

import hashlib
import sys


def key(identity: str | int) -> dict[str, int]:
    """The two fields to store in the document that has this id."""
    digits = hashlib.sha256(str(identity).encode()).hexdigest()
    return {"tiebreak": int(digits[:13], 16), "tiebreak2": int(digits[13:26], 16)}


if __name__ == "__main__":
    for line in sys.stdin.buffer.read().splitlines():
        print(*key(line.decode()).values())
