-- The lines of IR that sotlog did not understand.
--
-- phrase: unparsed ir lines
-- phrase: unknown ir lines
-- column subgraph: the subgraph
-- column stage: the stage
-- column lines: how many there are
-- column first_line: the first of them
SELECT run, rank, subgraph, stage, count(*) AS lines, arg_min(attributes, position) AS first_line
FROM ops
WHERE op IS NULL
GROUP BY run_id, run, rank, subgraph, stage
ORDER BY run_id, min(seq), rank, subgraph, stage
