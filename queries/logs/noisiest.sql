-- The lines that log most.
--
-- phrase: noisiest log lines
-- phrase: logs by site
-- limit: 20
-- column file: the file of the call
-- column line: its line
-- column level: its level
-- column logs: how many events it made
SELECT run, rank, file, line, level, count(*) AS logs
FROM logs
GROUP BY run_id, run, rank, file, line, level
ORDER BY count(*) DESC, run_id, file, line, level, rank
