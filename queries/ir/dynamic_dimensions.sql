-- The shapes with a size that is not fixed.
--
-- phrase: dynamic dimensions
-- phrase: dynamic shapes
-- phrase: symbolic shapes
-- column subgraph: the subgraph
-- column shape: the shape, with -1 for such a size
-- column symbolic_shape: what is known of it, with ir[shapes]
-- column ops: how many ops have a result of that shape
-- column first_op: the first of them
SELECT run, rank, subgraph, shape, symbolic_shape, count(*) AS ops, arg_min(op, position) AS first_op
FROM (SELECT *, unnest(result_shapes) AS shape FROM ops WHERE stage = 'captured')
WHERE shape LIKE '%-1%'
GROUP BY run_id, run, rank, subgraph, shape, symbolic_shape
ORDER BY run_id, min(seq), min(position), rank, subgraph, shape, symbolic_shape
