-- The subgraphs that ran most often.
--
-- phrase: top subgraphs by calls
-- phrase: hottest subgraphs
-- limit: 20
-- column name: the framework's name for the subgraph
-- column function: the function that it was traced from
-- column op_num: its number of ops
-- column calls: how often it ran
-- column run_ms: the time of all calls
SELECT run, rank, name, function, op_num, calls, round(run_ms, 2) AS run_ms
FROM subgraphs
ORDER BY calls DESC, run_id, seq, rank, process
