-- The commonest ops in the captured programs.
--
-- phrase: ops by type
-- phrase: most common ops
-- limit: 20
-- column op: the name of the op
-- column uses: how often it occurs
-- column subgraphs: in how many subgraphs
SELECT run, rank, op, count(*) AS uses, count(DISTINCT concat(process, ' ', subgraph)) AS subgraphs
FROM ops
WHERE stage = 'captured'
GROUP BY run_id, run, rank, op
ORDER BY uses DESC, run_id, op, rank
