-- Compiles that failed, or were under way when the process died.
--
-- phrase: failed compiles
-- phrase: unfinished compiles
-- column function: the function
-- column file: its file
-- column line: where the compiled code begins
-- column status: failed or unfinished
-- column error: the exception
SELECT run, rank, function, file, line, status, error
FROM compiles
WHERE status IN ('failed', 'unfinished')
ORDER BY run_id, seq, rank, process
