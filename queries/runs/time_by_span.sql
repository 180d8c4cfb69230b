-- Where the time went, by span and compiled function.
--
-- phrase: time by span
-- phrase: slowest spans
-- phrase: time by function
-- limit: 20
-- column name: the span or function
-- column calls: how often it ran
-- column total_ms: the time of all calls
-- column mean_ms: the mean
-- column max_ms: the longest
SELECT run, rank, name, count(*) AS calls, round(sum(duration_ms), 2) AS total_ms,
    round(avg(duration_ms), 3) AS mean_ms, round(max(duration_ms), 2) AS max_ms
FROM spans
GROUP BY run_id, run, rank, name
ORDER BY total_ms DESC, run_id, name, rank
