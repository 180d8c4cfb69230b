-- The counts that `show` and `diff` begin with, for each rank.
--
-- phrase: totals
-- phrase: summary
-- column subgraphs: compiled graphs
-- column op_num: their ops, without recompiled variants
-- column break_sites: distinct lines that break a graph
-- column recompiles: compiles after a failed guard
-- column fallbacks: functions that run eagerly, without graphs that were too small
-- column compile_ms: the time of all compiles
WITH counted AS (
    SELECT g.run_id, g.run, g.rank, 'subgraph' AS what, NULL AS site,
        CASE WHEN r.seq IS NULL AND c.version_for IS NULL THEN g.op_num END AS amount
    FROM subgraphs AS g
    LEFT JOIN recompiles AS r
        ON r.run_id = g.run_id AND r.process = g.process AND r.compile_id = g.compile_id
    LEFT JOIN compiles AS c
        ON c.run_id = g.run_id AND c.process = g.process AND c.compile_id = g.compile_id
    UNION ALL
    SELECT run_id, run, rank, 'break', concat(file, ':', line), NULL FROM graph_breaks
    UNION ALL
    SELECT run_id, run, rank, 'recompile', NULL, NULL FROM recompiles
    UNION ALL
    SELECT run_id, run, rank, 'fallback', NULL, NULL FROM fallbacks
    WHERE category IS DISTINCT FROM 'too_small'
    UNION ALL
    SELECT run_id, run, rank, 'compile', NULL, duration_ms FROM compiles
)
SELECT run, rank,
    count(*) FILTER (what = 'subgraph') AS subgraphs,
    CAST(coalesce(sum(amount) FILTER (what = 'subgraph'), 0) AS BIGINT) AS op_num,
    count(DISTINCT site) AS break_sites,
    count(*) FILTER (what = 'recompile') AS recompiles,
    count(*) FILTER (what = 'fallback') AS fallbacks,
    round(sum(amount) FILTER (what = 'compile'), 1) AS compile_ms
FROM counted
GROUP BY run_id, run, rank
ORDER BY run_id, rank
