-- The field `loss` of each log call that has it.
--
-- phrase: loss curve
-- phrase: loss by step
-- column step: the step
-- column message: the message of the call
-- column loss: its value
SELECT run, rank, step, message, value AS loss
FROM metrics
WHERE name = 'loss'
ORDER BY run_id, step, time, process, seq
