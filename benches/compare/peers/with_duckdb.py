"""Usage: with_duckdb.py stamp-json|stamp-csv INPUT OUTPUT, or report INPUT. Prints counts."""

import json
import sys

import duckdb

KEY = """('0x' || left(digest, 13))::BIGINT AS tiebreak,
         ('0x' || substr(digest, 14, 13))::BIGINT AS tiebreak2"""
KEY_COLUMNS = "{tiebreak: 'BIGINT', tiebreak2: 'BIGINT'}"


def stamp_json(source: str, output: str) -> dict[str, int]:
    # The key goes first: cutting off the closing brace would mean counting the line's characters.
    duckdb.execute(
        f"""COPY (
            SELECT concat('{{"tiebreak":', tiebreak, ',"tiebreak2":', tiebreak2, ',', rest)
            FROM (SELECT rest, {KEY} FROM (
                SELECT substr(json, 2) AS rest, sha256(json ->> 'id') AS digest
                FROM read_ndjson_objects($1)))
        ) TO $2 (FORMAT csv, HEADER false, QUOTE '', ESCAPE '')""",
        [source, output],
    )
    return distinct_keys(f"read_ndjson($1, columns = {KEY_COLUMNS})", output)


def stamp_csv(source: str, output: str) -> dict[str, int]:
    duckdb.execute(
        f"""COPY (SELECT * EXCLUDE (digest), {KEY} FROM (
            SELECT *, sha256(id) AS digest FROM read_csv($1, header = true, all_varchar = true))
        ) TO $2 (FORMAT csv)""",
        [source, output],
    )
    return distinct_keys("read_csv($1, header = true)", output)


def distinct_keys(reader: str, output: str) -> dict[str, int]:
    """Reading the keys back is as fast as keeping the rows in a table, in half the memory."""
    query = f"SELECT count(*) FROM (SELECT DISTINCT tiebreak, tiebreak2 FROM {reader})"
    return {"distinct_keys": duckdb.execute(query, [output]).fetchall()[0][0]}


def report(source: str) -> dict[str, int]:
    duckdb.execute(
        r"""CREATE TABLE ids AS SELECT id, (hash(id) >> 32)::UINTEGER AS hash FROM read_csv(
            $1, columns = {id: 'VARCHAR'}, header = false, auto_detect = false, quote = '',
            delim = '\t')""",
        [source],
    )
    # Comparing only the ids that share a hash is faster than count(DISTINCT id) over all of them.
    [(records, rows, ids, hashes)] = duckdb.sql(
        """SELECT (SELECT count(*) FROM ids), count(*), count(DISTINCT id), count(DISTINCT hash)
           FROM ids
           SEMI JOIN (SELECT hash FROM ids GROUP BY hash HAVING count(*) > 1) USING (hash)"""
    ).fetchall()
    return {"records": records, "distinct_ids": records - rows + ids, "collisions": ids - hashes}


if __name__ == "__main__":
    duckdb.execute("SET enable_progress_bar = false")
    job, *paths = sys.argv[1:]
    stamp = {"stamp-json": stamp_json, "stamp-csv": stamp_csv}
    print(json.dumps(report(*paths) if job == "report" else stamp[job](*paths)))
