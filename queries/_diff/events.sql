-- Each compile, and what came of it.
FROM (
    SELECT 'compile' AS kind, rank, process, seq, call, compile_id, function, file, line,
        continuation, version_for, status, duration_ms, split_part(error, chr(10), 1) AS reason
    FROM compiles
    UNION ALL BY NAME
    SELECT 'subgraph' AS kind, rank, process, seq, call, compile_id, function, file, line, name,
        op_num, fingerprint
    FROM subgraphs
    UNION ALL BY NAME
    SELECT 'graph_break' AS kind, rank, process, seq, call, compile_id, function, file, line,
        line_unreliable, source_line, category, reason, frame_function, frame_file, frame_line
    FROM graph_breaks
    UNION ALL BY NAME
    SELECT if(category = 'too_small', 'too_small', 'fallback') AS kind, rank, process, seq, call,
        compile_id, function, file, line, source_line, category, reason, detail, op_num,
        line_unreliable, frame_function, frame_file, frame_line
    FROM fallbacks
    UNION ALL BY NAME
    SELECT 'blind_spot' AS kind, rank, process, seq, call, function, file, line, category, reason
    FROM blind_spots
    UNION ALL BY NAME
    SELECT 'recompile' AS kind, rank, process, seq, call, compile_id, function, file, line,
        cause AS category, subject, expected, actual, guard AS detail
    FROM recompiles
    UNION ALL BY NAME
    SELECT if(hit, 'cache_hit', 'cache_miss') AS kind, rank, process, seq, call, compile_id,
        function, reason, changed_files
    FROM cache_lookups
    WHERE hit IS NOT NULL
)
ORDER BY rank, process, seq
