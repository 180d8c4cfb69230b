-- What each compile met and made, in order.
FROM (
    SELECT 'compile' AS kind, rank, process, seq, compile_id, function, file, line, continuation,
        status, duration_ms, split_part(error, chr(10), 1) AS reason
    FROM compiles
    UNION ALL BY NAME
    SELECT 'recompile' AS kind, rank, process, seq, compile_id, function, file, line, cause,
        subject, expected, actual
    FROM recompiles
    UNION ALL BY NAME
    SELECT 'inline' AS kind, rank, process, seq, compile_id, function, file, line, callee, depth,
        inlined, reason
    FROM inlines
    UNION ALL BY NAME
    SELECT 'graph_break' AS kind, rank, process, seq, compile_id, function, file, line, category,
        reason, source_line
    FROM graph_breaks
    UNION ALL BY NAME
    SELECT 'fallback' AS kind, rank, process, seq, compile_id, function, file, line, category,
        reason, source_line
    FROM fallbacks
    WHERE op_num IS DISTINCT FROM 0  -- Between two breaks there may be nothing to compile.
    UNION ALL BY NAME
    SELECT 'blind_spot' AS kind, rank, process, seq, function, file, line, category, reason
    FROM blind_spots
    UNION ALL BY NAME
    SELECT 'subgraph' AS kind, rank, process, seq, compile_id, function, file, line, name, op_num,
        calls
    FROM subgraphs
    UNION ALL BY NAME
    SELECT 'state' AS kind, rank, process, seq, function, file, line, state
    FROM function_states
    WHERE parent IS NULL
)
ORDER BY rank, process, seq
