-- The outermost calls of each compiled function, in each process.
-- $limits is a JSON list of names, each with the number of its calls that are compared.
WITH limits AS (
    SELECT unnest(json_transform($limits, '[{"name": "VARCHAR", "most": "BIGINT"}]'), recursive := true)
), calls AS (
    SELECT rank, process, call, name, time, duration_ms, error,
        row_number() OVER (PARTITION BY process, name ORDER BY call) AS ordinal
    FROM (
        SELECT DISTINCT ON (process, call) rank, process, call, name, time, duration_ms, error
        FROM spans
        WHERE category = 'call' AND call IS NOT NULL
        ORDER BY process, call, seq DESC
    )
), marked AS (
    SELECT calls.*, eventful.call IS NOT NULL AS compiles, coalesce(ordinal > most, false) AS is_late,
        coalesce(most, count(*) OVER (PARTITION BY process, name)) AS compared
    FROM calls
    LEFT JOIN limits USING (name)
    LEFT JOIN (
        SELECT process, call FROM stored.compiles UNION SELECT process, call FROM stored.fallbacks
    ) AS eventful USING (process, call)
), steady AS (
    -- Warm-up is the first call, the first tenth of all, and each call that compiles.
    SELECT *, NOT (is_late OR compiles OR error IS NOT NULL) AND ordinal > greatest(1, compared / 10) AS is_steady
    FROM marked
)
SELECT rank, process, name, count(*) AS calls, min(call) AS first_call,
    max(call) FILTER (NOT is_late) AS last_compared_call,
    min(call) FILTER (is_late) AS first_late_call,
    epoch_us(max(time) FILTER (NOT is_late)) AS compared_until_us,
    list_sort(list(call) FILTER (compiles)) AS compiling_calls,
    count(*) FILTER (is_steady) AS steady_calls,
    quantile_cont(duration_ms, [0.1, 0.5, 0.9]) FILTER (is_steady) AS steady_ms
FROM steady
GROUP BY rank, process, name
ORDER BY rank, process, first_call
