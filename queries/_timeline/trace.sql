-- The events of a Perfetto trace, from `marks`: by track, and there in the order that lanes need.
-- The texts are made after sorting, which they would slow.
SELECT process,
    if(rank IS NULL, concat_ws(' ', 'process', pid), concat('rank ', rank, ' (pid ' || pid || ')'))
        AS process_name,
    CASE WHEN kind = 'step' THEN 'steps'
        WHEN thread = 0 THEN 'main thread'
        ELSE coalesce('thread ' || thread, 'unknown thread')
    END AS track,
    start_us, start_us + duration_us AS end_us, depth,
    -- The rest of the event's JSON object.
    concat('"cat":"', kind, '","name":', to_json(CASE
        WHEN kind IN ('compile', 'recompile') THEN concat_ws(' ', kind, name)
        WHEN kind IN ('graph_break', 'fallback')
            THEN concat_ws(' in ', replace(kind, '_', ' '), name)
        ELSE coalesce(name, kind)
    END), ',"args":{', concat_ws(',',
        '"step":' || step, '"call":' || call, '"compile_id":' || compile_id,
        '"file":' || to_json(file), '"line":' || line, '"detail":' || to_json(detail),
        '"fields":' || to_json(fields::VARCHAR), '"seq":' || seq
    ), '}}') AS rest
FROM (
    FROM marks
    LEFT JOIN (
        SELECT 'span' AS kind, process, seq, depth, fields FROM spans WHERE category = 'user'
    ) USING (kind, process, seq)
    ORDER BY rank, pid, process, kind <> 'step', thread, start_us + duration_us DESC, start_us,
        kind = 'phase', seq DESC
)
