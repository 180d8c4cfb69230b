-- The subgraphs that ran longest in total.
--
-- phrase: top subgraphs by time
-- phrase: slowest subgraphs
-- limit: 20
-- column name: the framework's name for the subgraph
-- column function: the function that it was traced from
-- column op_num: its number of ops
-- column calls: how often it ran
-- column run_ms: the time of all calls
-- column steady_ms: the mean time of a call after the first
SELECT run, rank, name, function, op_num, calls,
    round(run_ms, 2) AS run_ms, round(steady_ms, 3) AS steady_ms
FROM subgraphs
ORDER BY subgraphs.run_ms DESC, run_id, seq, rank, process
