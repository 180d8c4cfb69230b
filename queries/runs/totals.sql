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
        if(r.seq IS NULL AND c.version_for IS NULL, g.op_num, 0) AS amount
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
-- An imported log may not show some of these.
SELECT counted.run, rank,
    CASE WHEN NOT list_contains(lacks, 'subgraphs') THEN count(*) FILTER (what = 'subgraph') END AS subgraphs,
    CASE WHEN subgraphs = count(amount) FILTER (what = 'subgraph')
        THEN CAST(coalesce(sum(amount) FILTER (what = 'subgraph'), 0) AS BIGINT) END AS op_num,
    CASE WHEN NOT list_contains(lacks, 'graph_breaks') THEN count(DISTINCT site) END AS break_sites,
    CASE WHEN NOT list_contains(lacks, 'recompiles') THEN count(*) FILTER (what = 'recompile') END AS recompiles,
    CASE WHEN NOT list_contains(lacks, 'fallbacks') THEN count(*) FILTER (what = 'fallback') END AS fallbacks,
    round(sum(amount) FILTER (what = 'compile'), 1) AS compile_ms
FROM counted
JOIN (SELECT run_id, coalesce(lacks, []) AS lacks FROM runs) AS known USING (run_id)
GROUP BY run_id, counted.run, rank, lacks
ORDER BY run_id, rank
