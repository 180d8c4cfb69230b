-- Where the compile time went.
--
-- phrase: compile time by function
-- phrase: compile time
-- column function: the function
-- column compiles: its compiles, with continuations and recompiles
-- column compile_ms: their time
SELECT run, rank, function, count(*) AS compiles, round(sum(duration_ms), 1) AS compile_ms
FROM compiles
GROUP BY run_id, run, rank, file, function
ORDER BY compile_ms DESC, run_id, function, file, rank
