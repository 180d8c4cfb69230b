-- What happened at each source line, and how often on the rank where it happened most.
SELECT kind, file, line, category, reason, subject, min(source_line) AS source_line,
    arg_min(expected, first_seq) AS expected, arg_min(actual, first_seq) AS actual,
    max(times) AS times
FROM (
    SELECT kind, file, line, category, split_part(reason, chr(10), 1) AS reason, subject, rank,
        min(source_line) AS source_line, arg_min(expected, seq) AS expected,
        arg_min(actual, seq) AS actual, count(*) AS times, min(seq) AS first_seq
    FROM (
        SELECT 'graph_break' AS kind, rank, seq, file, line, category, reason, source_line
        FROM graph_breaks
        UNION ALL BY NAME
        SELECT 'fallback' AS kind, rank, seq, file, line, category, reason, source_line
        FROM fallbacks
        WHERE op_num IS DISTINCT FROM 0  -- Between two breaks there may be nothing to compile.
        UNION ALL BY NAME
        SELECT 'blind_spot' AS kind, rank, seq, file, line, category, reason FROM blind_spots
        UNION ALL BY NAME
        SELECT 'recompile' AS kind, rank, seq, file, line, cause AS category, subject, expected, actual
        FROM recompiles
    )
    WHERE file <> '' AND line > 0
    GROUP BY ALL
)
GROUP BY ALL
ORDER BY file, line, min(first_seq), kind, category, reason, subject
