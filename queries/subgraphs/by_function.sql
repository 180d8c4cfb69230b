-- How many pieces each function was compiled into.
--
-- phrase: subgraphs by function
-- phrase: most fragmented functions
-- column function: the function
-- column subgraphs: its subgraphs, recompiled variants included
-- column op_num: the sum of their ops
-- column largest: the ops of the largest
SELECT run, rank, function, count(*) AS subgraphs,
    CAST(sum(op_num) AS BIGINT) AS op_num, max(op_num) AS largest
FROM subgraphs
GROUP BY run_id, run, rank, file, function
ORDER BY count(*) DESC, run_id, function, file, rank
