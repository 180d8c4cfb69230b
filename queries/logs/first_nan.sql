-- The first log calls with a NaN or an infinity in a field or in their message.
--
-- phrase: first nan
-- phrase: nan logs
-- limit: 5
-- column step: the step
-- column file: the file of the call
-- column line: its line
-- column message: the message
-- column fields: its fields
SELECT run, rank, step, file, line, message, fields
FROM logs
-- Looking for the words first spares most rows the pattern.
WHERE (
        (contains(fields, 'NaN"') OR contains(fields, 'Infinity"'))
        AND regexp_matches(fields, '[:\[,]"(NaN|-?Infinity)"')
    )
    OR (
        verbosity IS NULL AND (contains(message, 'nan') OR contains(message, 'inf'))
        AND regexp_matches(message, '\b(nan|inf)\b')
    )
ORDER BY time, seq, run_id, process
