-- The last warnings and errors, newest first.
--
-- phrase: errors before the end
-- phrase: last errors
-- phrase: errors
-- phrase: what went wrong
-- limit: 20
-- column time: when
-- column level: warning, error or critical
-- column file: the file of the call
-- column line: its line
-- column message: the message
SELECT run, rank, time, level, file, line, message
FROM logs
WHERE level IN ('warning', 'error', 'critical')
-- Many lines of an imported log have no time.
ORDER BY if(log_line IS NULL, time, NULL) DESC, log_line DESC, seq DESC, run_id, process
