-- Warnings and errors, each once, the latest first.
--
-- phrase: errors by message
-- phrase: distinct errors
-- limit: 20
-- column level: warning, error or critical
-- column times: how often it was logged
-- column file: the file of the call
-- column line: its line
-- column message: the first line of the last such message
SELECT run, rank, level, count(*) AS times, file, line,
    arg_max(split_part(message, chr(10), 1), seq) AS message
FROM logs
WHERE level IN ('warning', 'error', 'critical')
GROUP BY run_id, run, rank, level, file, line, regexp_replace(message, '0x\w+|\d+', '', 'g')
ORDER BY max(time) DESC, max(seq) DESC, run_id, rank, file, line, level, message
