-- The functions that were called, and never reached the compiler.
--
-- phrase: blind spots
-- phrase: what was not compiled
-- phrase: what never compiled
-- column function: the function
-- column file: its file
-- column line: its first line
-- column reason: why
SELECT run, rank, function, file, line, reason
FROM blind_spots
ORDER BY run_id, seq, rank, process
