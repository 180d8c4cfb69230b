-- What changed before each recompile.
--
-- phrase: why did it recompile
-- phrase: recompile reasons
-- phrase: recompiles by reason
-- phrase: why recompile
-- column function: the function
-- column cause: the kind of change
-- column subject: what changed
-- column recompiles: how often
-- column expected: what the guard wanted the first time
-- column actual: what it found then
SELECT run, rank, function, cause, coalesce(subject, guard) AS subject, count(*) AS recompiles,
    arg_min(expected, seq) AS expected, arg_min(actual, seq) AS actual
FROM recompiles
GROUP BY run_id, run, rank, file, function, cause, coalesce(subject, guard)
ORDER BY count(*) DESC, run_id, min(seq), rank, file, function, cause, subject
