-- Each setting with all the values that it had.
SELECT key, string_agg(value, ', ' ORDER BY value) AS value
FROM settings
GROUP BY key
