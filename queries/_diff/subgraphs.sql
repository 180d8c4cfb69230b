-- The subgraphs of any rank, each once.
WITH graphs AS (
    SELECT g.process, g.seq, g.function, g.file, g.line, g.op_num, r.seq IS NOT NULL AS is_variant,
        -- A variant for another value or shape differs with the data, so only its size counts.
        CASE WHEN r.cause IN ('value', 'shape') THEN NULL ELSE g.fingerprint END AS fingerprint
    FROM subgraphs AS g
    LEFT JOIN recompiles AS r ON r.process = g.process AND r.compile_id = g.compile_id
), numbered AS (
    SELECT *,
        row_number() OVER (PARTITION BY process, function, file, fingerprint, op_num ORDER BY seq) AS copy,
        row_number() OVER (PARTITION BY process, function, file, op_num ORDER BY seq) AS of_size
    FROM graphs
)
SELECT function, file, min(line) AS line, fingerprint, op_num, bool_and(is_variant) AS is_variant
FROM numbered
WHERE NOT is_variant OR fingerprint IS NOT NULL OR of_size = 1
GROUP BY function, file, fingerprint, op_num, copy
ORDER BY min(seq)
