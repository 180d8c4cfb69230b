-- Why graphs break.
--
-- phrase: breaks by reason
-- phrase: break reasons
-- phrase: why did the graph break
-- phrase: why does the graph break
-- column category: the kind of cause
-- column reason: the cause in words
-- column breaks: how many breaks it made
-- column sites: at how many lines
SELECT run, rank, category, reason, count(*) AS breaks,
    count(DISTINCT concat(file, ':', line)) AS sites
FROM graph_breaks
GROUP BY run_id, run, rank, category, reason
ORDER BY breaks DESC, run_id, category, reason, rank
