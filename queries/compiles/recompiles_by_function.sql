-- The functions that were compiled again, and the time that it cost.
--
-- phrase: recompiles by function
-- phrase: what recompiled
-- phrase: what recompiles
-- column function: the function
-- column recompiles: how often
-- column causes: the kinds of change
-- column compile_ms: the time of those compiles
SELECT r.run, r.rank, r.function, count(*) AS recompiles,
    array_to_string(list_sort(array_agg(DISTINCT r.cause)), ', ') AS causes,
    round(sum(c.duration_ms), 1) AS compile_ms
FROM recompiles AS r
LEFT JOIN compiles AS c
    ON c.run_id = r.run_id AND c.process = r.process AND c.compile_id = r.compile_id
GROUP BY r.run_id, r.run, r.rank, r.file, r.function
ORDER BY count(*) DESC, r.run_id, r.function, r.file, r.rank
