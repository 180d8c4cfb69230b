-- What runs eagerly, and why. Graphs that were merely too small come last.
--
-- phrase: what fell back
-- phrase: fallbacks by reason
-- phrase: what runs eagerly
-- column function: the function
-- column file: its file
-- column line: the line of the cause
-- column category: the kind of cause
-- column fallbacks: how often it was reported
-- column reason: the cause in words
SELECT run, rank, function, file, line, category, count(*) AS fallbacks, min(reason) AS reason
FROM fallbacks
WHERE op_num IS DISTINCT FROM 0  -- Between two breaks there may be nothing to compile.
GROUP BY run_id, run, rank, function, file, line, category
ORDER BY category IS NOT DISTINCT FROM 'too_small', count(*) DESC, run_id, file, line, function, category, rank
