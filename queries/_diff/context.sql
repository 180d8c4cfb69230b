-- Each setting with all the values that it had, and each message without what varies in it.
SELECT 'setting' AS kind, key AS text, string_agg(value, ', ' ORDER BY value) AS value
FROM settings
WHERE key IS NOT NULL
GROUP BY key
UNION ALL BY NAME
SELECT 'message' AS kind, source, level, max(verbosity) AS verbosity,
    CAST(sum(times) AS BIGINT) AS times, epoch_us(min(time)) AS first_us,
    regexp_replace(
        regexp_replace(left(split_part(trim(message, ' ' || chr(10)), chr(10), 1), 300), '(^|[\s"''=(])/[^\s"'']*/', '\1.../', 'g'),
        '0x[0-9a-fA-F]+|\b[0-9a-f][0-9a-f-]{6,}[0-9a-f]\b|-?\d+(\.\d+)?([eE][-+]?\d+)?', '#', 'g'
    ) AS text
FROM (
    SELECT source, level, verbosity, message, count(*) AS times, min(time) AS time
    FROM logs
    -- A framework's running commentary changes with every edit.
    WHERE source IN ('sotlog', 'logging', 'structlog', 'stdout', 'stderr', 'console') OR source IS NULL
        OR level IN ('warning', 'error', 'critical')
    GROUP BY ALL
)
WHERE message IS NOT NULL
GROUP BY ALL
ORDER BY kind, first_us, text, source, level
