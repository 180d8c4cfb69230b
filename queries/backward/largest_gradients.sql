-- The nodes and parameters with the largest gradients. It needs backward[grads].
--
-- phrase: largest gradients
-- phrase: top gradients by norm
-- limit: 20
-- column name: the node or parameter
-- column norm: the largest finite norm of its gradients
-- column step: the step in which it had that
SELECT run, rank, coalesce(min(name), parameter) AS name, max(norm) AS norm, arg_max(step, norm) AS step
FROM gradients
WHERE nan_count = 0 AND inf_count = 0
GROUP BY run_id, run, rank, graph, node, parameter
ORDER BY max(norm) DESC, run_id, min(seq), rank, graph, node, parameter
