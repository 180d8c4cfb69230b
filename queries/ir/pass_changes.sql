-- The ops whose number the passes changed. Except on torch, it needs ir[passes].
--
-- phrase: what a pass changed
-- phrase: what did the passes change
-- phrase: pass changes
-- column subgraph: the subgraph
-- column program: forward or backward
-- column op: the op
-- column ops_before: how many there were
-- column ops_after: how many are left
SELECT * EXCLUDE (run_id)
FROM (
    SELECT run_id, run, rank, subgraph, split_part(stage, '_', 1) AS program, op,
        count(*) FILTER (stage LIKE '%before_passes') AS ops_before,
        count(*) FILTER (stage LIKE '%after_passes') AS ops_after
    FROM ops
    WHERE stage LIKE '%passes'
    GROUP BY run_id, run, rank, subgraph, program, op
    -- A compile cache gives back only the result.
    QUALIFY sum(ops_before) OVER (PARTITION BY run_id, rank, subgraph, program) > 0
)
WHERE ops_before != ops_after
ORDER BY abs(ops_before - ops_after) DESC, run_id, subgraph, program, op, rank
