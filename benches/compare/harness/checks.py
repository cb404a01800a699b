"""Checks that a stamped file is its input plus the right keys."""

import hashlib
import itertools
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from compare.harness.timing import Argv, WrongAnswer, expect, shown

# The first key of each piece of this size is compared with hashlib's.
PIECE_BYTES = 128 * 1024

_MEMBERS = rb'"tiebreak":\s*\d+,\s*"tiebreak2":\s*\d+'
_JSON_KEY = re.compile(rb",\s*" + _MEMBERS + rb"|\s*" + _MEMBERS + rb",")
_NUMBER = re.compile(rb"\b\d+")


def key_of(identity: bytes) -> list[int]:
    digits = hashlib.sha256(identity).hexdigest()
    return [int(digits[:13], 16), int(digits[13:26], 16)]


@contextmanager
def reading(source: Path | Argv) -> Iterator[IO[bytes]]:
    """A file, or the stdout of a command that must succeed."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            yield file
        return
    with subprocess.Popen(source, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield process.stdout
    expect(f"exit code of {shown(source)}", process.returncode, 0)


def check_same(found: Path | Argv, original: Path) -> None:
    with reading(found) as copy, reading(original) as source:
        while piece := copy.read(PIECE_BYTES):
            _expect_next(source, piece)
        _expect_end(source)


@dataclass(frozen=True)
class Original:
    """An input, as a stamped file must give it back once the keys are taken out."""

    path: Path
    records: int
    # A command that prints its ids, in order.
    ids: Argv

    def check_json(self, stamped: Path | Argv) -> None:
        with reading(stamped) as output, reading(self.path) as source:
            pieces = _pieces(output, b"}")
            first = next(pieces, b"")
            spliced = _JSON_KEY.search(first)
            if not spliced:
                raise WrongAnswer("the first document has no key")
            # Tools differ in where the key goes. A literal pattern is many times faster to find.
            key = re.compile(rb"\d+".join(map(re.escape, _NUMBER.split(spliced[0]))))
            self._check_keys(self._strip(itertools.chain([first], pieces), source, key, b""))

    def check_csv(
        self, stamped: Path, columns: tuple[str, ...] = ("tiebreak", "tiebreak2")
    ) -> None:
        """The last cell of the original must not be a number. One column is some other hash."""
        with reading(stamped) as output, reading(self.path) as source:
            header = b",".join([source.readline().rstrip(), *map(str.encode, columns)]) + b"\n"
            expect("header", output.readline(), header)
            key = re.compile(rb",\d+" * len(columns) + rb"\n")
            sample = self._strip(_pieces(output, b"\n"), source, key, b"\n")
        if len(columns) == 2:
            self._check_keys(sample)

    def _strip(
        self, pieces: Iterator[bytes], source: IO[bytes], key: re.Pattern[bytes], rest: bytes
    ) -> dict[int, list[int]]:
        """Compares all but the keys, and returns some of those by record number."""
        sample, records = {}, 0
        for piece in pieces:
            if found := key.search(piece):
                sample[records] = [int(number) for number in _NUMBER.findall(found[0])]
            stripped, keys = key.subn(rest, piece)
            records += keys
            _expect_next(source, stripped)
        _expect_end(source)
        expect("records with a key", records, self.records)
        return sample

    def _check_keys(self, sample: dict[int, list[int]]) -> None:
        with reading(self.ids) as ids:
            for record, line in enumerate(ids):
                if record in sample:
                    expect(f"key of record {record + 1}", sample[record], key_of(line[:-1]))


def _pieces(file: IO[bytes], boundary: bytes) -> Iterator[bytes]:
    """The file, cut after a byte that is never inside a key."""
    carried = b""
    while block := file.read(PIECE_BYTES):
        piece, found, carried = (carried + block).rpartition(boundary)
        if found:
            yield piece + found
    yield carried


def _expect_next(source: IO[bytes], piece: bytes) -> None:
    offset = source.tell()
    if source.read(len(piece)) != piece:
        raise WrongAnswer(f"the output differs from the input after the input's byte {offset:,}")


def _expect_end(source: IO[bytes]) -> None:
    offset = source.tell()
    if source.read(1):
        raise WrongAnswer(f"the output stops at the input's byte {offset:,}")
