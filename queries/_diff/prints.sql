-- The captured IR of the subgraphs in $wanted, and the functions that were inlined into each.
-- $wanted is a JSON list of their processes, names and compiles.
WITH wanted AS (
    SELECT unnest(
        json_transform($wanted, '[{"process": "VARCHAR", "subgraph": "VARCHAR", "compile_id": "BIGINT"}]'),
        recursive := true
    )
)
SELECT process, subgraph, stage, dialect, text, op_files, op_lines, callees
FROM wanted
LEFT JOIN (FROM ir WHERE stage = 'captured') AS print USING (process, subgraph)
LEFT JOIN (
    SELECT process, compile_id, list_sort(list(DISTINCT callee)) AS callees FROM inlines
    WHERE callee IS NOT NULL GROUP BY ALL
) AS inlined USING (process, compile_id)
ORDER BY process, subgraph, seq
