-- Recompiles by cause, counted on the rank that has most.
SELECT function, file, min(line) AS line, cause, subject, max(recompiles) AS recompiles
FROM (
    SELECT function, file, min(line) AS line, cause, subject, count(*) AS recompiles
    FROM recompiles
    GROUP BY rank, function, file, cause, subject
)
GROUP BY function, file, cause, subject
ORDER BY max(recompiles) DESC, file, function, subject
