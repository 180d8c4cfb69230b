-- The compiles that took longest.
--
-- phrase: slowest compiles
-- phrase: top compiles by time
-- limit: 20
-- column function: the function
-- column file: its file
-- column line: where the compiled code begins
-- column status: how the compile ended
-- column duration_ms: its time
SELECT run, rank, function, file, line, status, round(duration_ms, 1) AS duration_ms
FROM compiles
ORDER BY compiles.duration_ms DESC, run_id, seq, rank, process
