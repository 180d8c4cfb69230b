-- The source lines that make most ops.
--
-- phrase: ops by line
-- phrase: ops by source line
-- limit: 20
-- column file: the file
-- column line: the line
-- column ops: how many ops it made, in all subgraphs
SELECT run, rank, file, line, count(*) AS ops
FROM ops
WHERE stage = 'captured' AND line IS NOT NULL
GROUP BY run_id, run, rank, file, line
ORDER BY count(*) DESC, run_id, file, line, rank
