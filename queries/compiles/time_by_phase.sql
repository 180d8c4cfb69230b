-- Where compile time goes. Phases nest, so only those with one parent add up. MindSpore needs ir[passes].
--
-- phrase: compile time by phase
-- phrase: slowest phases
-- phrase: slowest passes
-- limit: 20
-- column name: the phase or pass
-- column parent: the phase that it is part of
-- column times: how often it ran
-- column total_ms: its time
SELECT run, rank, name, parent, count(*) AS times, round(sum(duration_ms), 1) AS total_ms
FROM phases
GROUP BY run_id, run, rank, name, parent
ORDER BY sum(duration_ms) DESC, run_id, name, parent, rank
