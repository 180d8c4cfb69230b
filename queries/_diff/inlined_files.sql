-- The files of the functions that were inlined into each compile.
SELECT inlines.process, compile_id, list_sort(list(DISTINCT sources.file)) AS files
FROM inlines JOIN sources ON sources.function = inlines.callee
GROUP BY ALL
ORDER BY inlines.process, compile_id
