"""Turns generated NDJSON into the other forms that people have."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A process of its own gives all of its memory back before anything is timed.
_RUN_QUERY = "import duckdb, sys; duckdb.execute(sys.argv[1], sys.argv[2:])"


def _copy(query: str, options: str, source: Path, output: Path) -> None:
    statement = f"COPY ({query}) TO $2 (FORMAT csv, {options})"
    argv = [sys.executable, "-c", _RUN_QUERY, statement, str(source), str(output)]
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)


@dataclass(frozen=True)
class Form:
    name: str
    suffix: str
    # SQL for one record's text, from the columns `json` and `id`.
    record: str
    # What goes before, between and after the records, if they are not just lines.
    frame: tuple[str, str, str] | None = None

    def write(self, source: Path, output: Path) -> None:
        options = "HEADER false, QUOTE '', ESCAPE ''"
        if self.frame:
            options += ", PREFIX '{}', NEW_LINE '{}', SUFFIX '{}'".format(*self.frame)
        records = "SELECT json, json ->> 'id' AS id FROM read_ndjson_objects($1)"
        _copy(f"SELECT {self.record} FROM ({records})", options, source, output)


FORMS = [
    Form("array on one line", ".json", "json", ("[", ",", "]\n")),
    Form(
        "pretty array",
        ".json",
        "'    ' || replace(json_pretty(json), '\n', '\n    ')",
        ("[\n", ",\n", "\n]\n"),
    ),
    Form("pretty objects", ".json", "json_pretty(json)"),
    Form("bulk", ".ndjson", """concat('{"index":{"_index":"orders","_id":"', id, '"}}\n', json)"""),
    Form(
        "export lines",
        ".ndjson",
        """concat('{"_index":"orders","_id":"', id, '","_source":', json, '}')""",
    ),
    Form(
        "mongoexport",
        ".json",
        """replace(json, '"id":"' || id || '"', '"_id":{"$oid":"' || id || '"}')""",
    ),
]


def to_csv(source: Path, output: Path) -> None:
    query = """
        SELECT id, created_at, status, total, quantity, gift, array_to_string(tags, ',') AS tags,
               address.city, address.zip, note
        FROM read_ndjson($1, columns = {
            id: 'VARCHAR', created_at: 'VARCHAR', status: 'VARCHAR', total: 'VARCHAR',
            quantity: 'VARCHAR', gift: 'VARCHAR', tags: 'VARCHAR[]',
            address: 'STRUCT(city VARCHAR, zip VARCHAR)', note: 'VARCHAR'})"""
    _copy(query, "HEADER true", source, output)
