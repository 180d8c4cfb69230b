-- The marks of the timeline, at most about $most of each sort: the longest compiles, the first
-- instants, and all steps and outermost calls, of which neighbours are merged as far as needed.
WITH marks AS NOT MATERIALIZED ($marks),
repeated AS (
    SELECT rank, process, pid, kind, name, start_us, duration_us FROM marks WHERE kind = 'step'
    UNION ALL
    SELECT rank, process, pid, kind, arg_max(name, seq), arg_max(start_us, seq), arg_max(duration_us, seq)
    FROM marks
    WHERE kind = 'call'
    GROUP BY rank, process, pid, kind, coalesce(call, -1 - seq)
)
SELECT rank, process, pid, kind, arg_min(name, start_us) AS name, min(start_us) AS start_us,
    max(start_us + duration_us) - min(start_us) AS duration_us, max(duration_us) AS longest_us,
    count(*) AS merged, arg_max(name, start_us) AS last_name
FROM (
    SELECT *, row_number() OVER (PARTITION BY process, kind ORDER BY start_us) - 1 AS ordinal,
        count(*) OVER (PARTITION BY kind) // $most + 1 AS each
    FROM repeated
    WHERE duration_us IS NOT NULL
)
GROUP BY rank, process, pid, kind, ordinal // each
UNION ALL BY NAME
SELECT rank, process, pid, kind, name, start_us, duration_us, file, line, left(detail, 200) AS detail,
    kind IN ('compile', 'recompile') AS is_compile, count(*) OVER (PARTITION BY is_compile) AS total
FROM marks
WHERE kind IN ('compile', 'recompile', 'graph_break', 'fallback', 'log')
QUALIFY row_number() OVER (PARTITION BY is_compile ORDER BY duration_us DESC, kind = 'log', start_us) <= $most
ORDER BY rank, process, start_us
