-- The first gradient with a NaN or an infinity. It needs backward[grads].
--
-- phrase: first nan gradient
-- phrase: first inf gradient
-- phrase: nan gradients
-- limit: 1
-- column step: the step
-- column name: the node that produced it, or the parameter that holds it
-- column file: the file of the forward op
-- column line: its line
-- column nan_count: elements that are NaN
-- column inf_count: elements that are infinite
-- column is_origin: whether all that the node received was still finite
SELECT g.run, g.rank, g.step, coalesce(g.name, g.parameter) AS name, n.file, n.line,
    g.nan_count, g.inf_count, g.is_origin
FROM gradients AS g
LEFT JOIN grad_nodes AS n
    ON n.run_id = g.run_id AND n.process = g.process AND n.graph = g.graph AND n.node = g.node
WHERE g.nan_count > 0 OR g.inf_count > 0
ORDER BY g.time, g.seq, g.run_id, g.process
