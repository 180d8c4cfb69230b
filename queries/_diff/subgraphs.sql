-- The subgraphs of any rank, each once, without recompiled variants.
SELECT function, file, min(line) AS line, fingerprint, op_num
FROM (
    SELECT *,
        row_number() OVER (PARTITION BY process, function, file, fingerprint, op_num) AS copy
    FROM subgraphs AS g
    WHERE NOT EXISTS (
        SELECT 1 FROM recompiles AS r WHERE r.process = g.process AND r.compile_id = g.compile_id
    )
)
GROUP BY function, file, fingerprint, op_num, copy
ORDER BY min(seq)
