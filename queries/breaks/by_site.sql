-- The source lines that break graphs.
--
-- phrase: breaks by site
-- phrase: breaks by line
-- phrase: break sites
-- phrase: where are the breaks
-- phrase: where does the graph break
-- column file: the file of the root cause
-- column line: its line
-- column function: its function
-- column breaks: how many frames and recompiles it broke
-- column category: the kind of the first break there
-- column source_line: the text of the line
SELECT run, rank, file, line, min(function) AS function, count(*) AS breaks,
    arg_min(category, seq) AS category, min(source_line) AS source_line
FROM graph_breaks
GROUP BY run_id, run, rank, file, line
ORDER BY breaks DESC, run_id, file, line, rank
