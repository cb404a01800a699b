-- Adds the key to each row of `documents`, whose `id` is a string or an integer.
-- A row without an id gets a null key, which check.sql counts.
CREATE OR REPLACE TEMPORARY VIEW stamped AS
SELECT
  *,
  CAST(conv(substr(sha2(nullif(CAST(id AS STRING), ''), 256), 1, 13), 16, 10) AS BIGINT) AS tiebreak,
  CAST(conv(substr(sha2(nullif(CAST(id AS STRING), ''), 256), 14, 13), 16, 10) AS BIGINT) AS tiebreak2
FROM documents
