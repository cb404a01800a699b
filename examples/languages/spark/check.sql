-- The keys of `stamped` are unique when all three counts are 0.
SELECT
  count_if(tiebreak IS NULL) AS without_id,
  count(tiebreak) - count(DISTINCT id, tiebreak) AS repeated_ids,
  count(DISTINCT id, tiebreak) - count(DISTINCT tiebreak, tiebreak2) AS key_collisions
FROM stamped
