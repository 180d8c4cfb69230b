-- The lines that break a graph or cause a fallback on any rank, and the functions they reach.
WITH reported AS (
    SELECT 'graph_break' AS kind, function, file, line, source_line, category, reason,
        frame_function, frame_file, seq
    FROM graph_breaks
    UNION ALL
    SELECT 'fallback', function, file, line, source_line, category, reason,
        frame_function, frame_file, seq
    FROM fallbacks
    WHERE category IS DISTINCT FROM 'too_small'
    UNION ALL
    SELECT 'fallback', function, file, line, NULL, category, reason, function, file, seq
    FROM blind_spots
)
SELECT kind, function, file, line, min(source_line) AS source_line,
    arg_min(category, seq) AS category, arg_min(reason, seq) AS reason,
    array_agg(DISTINCT {'function': frame_function, 'file': frame_file}) AS frames
FROM reported
GROUP BY kind, function, file, line
ORDER BY count(*) DESC, file, line
