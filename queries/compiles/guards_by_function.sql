-- How many checks run before a compiled function does.
--
-- phrase: guards by function
-- phrase: most guards
-- column function: the function
-- column compiles: its compiles that have guards
-- column guards: the guards of them all
SELECT run, rank, function, count(DISTINCT compile_id) AS compiles, count(*) AS guards
FROM guards
WHERE NOT failed
GROUP BY run_id, run, rank, function
ORDER BY count(*) DESC, run_id, function, rank
