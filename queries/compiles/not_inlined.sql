-- The calls that could not be made part of a graph.
--
-- phrase: what was not inlined
-- phrase: failed inlines
-- column callee: the function called
-- column file: the file of the call
-- column line: its line
-- column calls: how often it was tried
-- column reason: why it failed
SELECT run, rank, callee, file, line, count(*) AS calls, min(reason) AS reason
FROM inlines
WHERE NOT inlined
GROUP BY run_id, run, rank, callee, file, line
ORDER BY count(*) DESC, run_id, min(seq), rank, callee, file, line
