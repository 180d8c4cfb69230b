-- The number of subgraphs and the sum of their ops in each call, as in Paddle's own summary.
--
-- phrase: subgraphs per call
-- phrase: opnum per call
-- phrase: sum of opnum per call
-- phrase: number of subgraphs and sum of opnum per call
-- phrase: subgraph summary
-- column call: the index of the outermost compiled call
-- column function: the function called
-- column subgraphs: how many subgraphs ran in it
-- column op_num: the sum of their ops
WITH ran AS (
    SELECT c.run_id, c.run, c.rank, c.process, c.call,
        count(*) AS subgraphs, CAST(sum(g.op_num) AS BIGINT) AS op_num
    FROM subgraph_calls AS c
    LEFT JOIN subgraphs AS g ON g.run_id = c.run_id AND g.process = c.process AND g.name = c.subgraph
    GROUP BY c.run_id, c.run, c.rank, c.process, c.call
), outermost AS (
    SELECT run_id, process, call, arg_max(name, seq) AS function
    FROM spans
    WHERE category = 'call'
    GROUP BY run_id, process, call
)
SELECT run, rank, call, function, subgraphs, op_num
FROM ran LEFT JOIN outermost USING (run_id, process, call)
ORDER BY run_id, call, process
