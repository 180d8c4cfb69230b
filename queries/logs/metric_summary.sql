-- Each number that was logged, and how it went.
--
-- phrase: metric summary
-- phrase: what was measured
-- column name: the field
-- column count: how often it was logged
-- column first: its first value
-- column last: its last value
-- column lowest: the lowest finite value
-- column highest: the highest finite value
SELECT run, rank, name, count(*) AS count, arg_min(value, seq) AS first, arg_max(value, seq) AS last,
    min(value) FILTER (isfinite(value)) AS lowest, max(value) FILTER (isfinite(value)) AS highest
FROM metrics
GROUP BY run_id, run, rank, process, name
ORDER BY run_id, name, process
