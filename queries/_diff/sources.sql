-- The user's functions, as they were.
SELECT function, file, line, text FROM sources WHERE text IS NOT NULL ORDER BY file, line, function, text
