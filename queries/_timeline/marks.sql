-- What one run did when: a row per thing on a timeline. An instant has no duration, and neither
-- has an imported compile whose log gives none.
--
-- Each branch has a constant kind, so that a filter on the kind drops the other branches.
WITH timed AS NOT MATERIALIZED (
    -- The time of these is their end.
    SELECT *, try_cast(duration_ms * 1000 AS BIGINT) AS duration_us,
        epoch_us(time) - duration_us AS start_us
    FROM (
        SELECT 'call' AS kind, *, error AS detail FROM spans WHERE category = 'call'
        UNION ALL BY NAME
        SELECT 'backward' AS kind, *, error AS detail FROM spans WHERE category = 'backward'
        UNION ALL BY NAME
        SELECT 'span' AS kind, *, error AS detail FROM spans
        WHERE coalesce(category, '') NOT IN ('call', 'backward')
        UNION ALL BY NAME
        SELECT 'phase' AS kind, * FROM phases
        UNION ALL BY NAME
        SELECT 'subgraph' AS kind, *, subgraph AS name FROM subgraph_calls
    )
),
reported AS NOT MATERIALIZED (
    SELECT *, epoch_us(time) AS start_us, try_cast(duration_ms * 1000 AS BIGINT) AS reported_us
    FROM compiles
),
-- A compile lasts as long as the phases that begin in it: torch's figure for a compile leaves out
-- the edges of its outermost timer. A phase that begins later, as a backward graph's, stands apart.
begun AS NOT MATERIALIZED (
    SELECT reported.*, concat_ws(': ', status, error) AS outcome,
        if(status = 'unfinished', last_us - start_us, greatest(reported_us, covered_us))
            AS duration_us
    FROM reported
    LEFT JOIN (SELECT process, epoch_us(max(time)) AS last_us FROM events GROUP BY process)
        USING (process)
    LEFT JOIN (
        SELECT process, reported.seq, max(epoch_us(timed.time) - reported.start_us) AS covered_us
        FROM reported JOIN timed USING (process, compile_id)
        WHERE kind = 'phase' AND timed.start_us < reported.start_us + reported_us
        GROUP BY ALL
    ) USING (process, seq)
),
-- `sotlog.step` leaves no event, so a step reaches as far as the events that it stamped.
stamped AS NOT MATERIALIZED (
    SELECT *, step IS DISTINCT FROM lag(step) OVER (PARTITION BY process ORDER BY seq) AS is_turn
    FROM (
        SELECT rank, process, pid, seq, step, epoch_us(time) AS end_us, end_us AS start_us
        FROM events
        WHERE kind NOT IN ('span', 'process', 'process_end', 'setting', 'function_state')
        UNION ALL
        SELECT rank, process, pid, seq, step, epoch_us(time), start_us FROM timed
        WHERE kind IN ('call', 'backward', 'span')
    )
    WHERE end_us IS NOT NULL AND process IN (SELECT process FROM events WHERE step IS NOT NULL)
),
-- A value that comes back, as in each epoch, is another step.
steps AS NOT MATERIALIZED (
    SELECT rank, process, pid, step, min(seq) AS seq, max(end_us) AS last_us,
        list(start_us) AS starts, list(end_us) AS ends,
        coalesce(lag(last_us) OVER (PARTITION BY process ORDER BY turn), 0) AS before_us
    FROM (SELECT *, sum(is_turn::INT) OVER (PARTITION BY process ORDER BY seq) AS turn FROM stamped)
    GROUP BY rank, process, pid, step, turn
)
SELECT rank, process, pid, thread, seq, kind, name, start_us, duration_us, step, call, compile_id,
    file, line, nullif(split_part(detail, chr(10), 1), '') AS detail
FROM (
    SELECT 'compile' AS kind, rank, process, pid, thread, seq, function AS name, start_us,
        duration_us, step, call, compile_id, file, line, outcome AS detail
    FROM begun ANTI JOIN recompiles USING (process, compile_id)
    UNION ALL BY NAME
    SELECT 'recompile' AS kind, rank, process, pid, thread, seq, function AS name, start_us,
        duration_us, step, call, compile_id, file, line,
        concat_ws('; ', nullif(why, ''), nullif(outcome, '')) AS detail
    FROM begun
    JOIN (
        SELECT process, compile_id,
            min(concat_ws(' of ', cause, subject)
                || coalesce(' changed from ' || expected || ' to ' || actual, '')) AS why
        FROM recompiles
        GROUP BY ALL
    ) USING (process, compile_id)
    UNION ALL BY NAME
    SELECT kind, rank, process, pid, thread, seq, name, start_us, duration_us, step, call,
        compile_id, detail
    FROM timed
    UNION ALL BY NAME
    -- A span that began before the last event of the step before is around this one.
    SELECT 'step' AS kind, rank, process, pid, seq, 'step ' || step AS name,
        list_min(list_filter(starts || ends, lambda at_us: at_us >= before_us)) AS start_us,
        last_us - start_us AS duration_us, step
    FROM steps
    WHERE step IS NOT NULL
    UNION ALL BY NAME
    SELECT 'graph_break' AS kind, rank, process, pid, thread, seq, function AS name,
        epoch_us(time) AS start_us, step, call, compile_id, file, line, reason AS detail
    FROM graph_breaks
    UNION ALL BY NAME
    SELECT 'fallback' AS kind, rank, process, pid, thread, seq, function AS name,
        epoch_us(time) AS start_us, step, call, compile_id, file, line, reason AS detail
    FROM fallbacks
    WHERE category IS DISTINCT FROM 'too_small'
    UNION ALL BY NAME
    SELECT 'log' AS kind, rank, process, pid, thread, seq, level AS name,
        epoch_us(time) AS start_us, step, call, file, line, message AS detail
    FROM logs
    WHERE level IN ('warning', 'error', 'critical')
)
WHERE start_us IS NOT NULL AND coalesce(duration_us, 0) >= 0
