-- Which subgraph feeds which directly, with no eager op in between.
--
-- phrase: subgraph data flow
-- phrase: data flow
-- phrase: subgraph data flow within a step
-- column source: the subgraph that made a tensor
-- column target: the subgraph that took it
-- column calls: how often
-- column first_call: the first compiled call in which it did
SELECT run, rank, source, subgraph AS target, count(*) AS calls, min(call) AS first_call
FROM (SELECT *, unnest(inputs_from) AS source FROM subgraph_calls)
GROUP BY run_id, run, rank, source, subgraph
ORDER BY run_id, min(seq), source, target, rank
