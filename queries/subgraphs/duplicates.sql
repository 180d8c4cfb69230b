-- Graphs that were compiled more than once with no difference.
--
-- phrase: duplicate subgraphs
-- phrase: identical subgraphs
-- column fingerprint: what they have in common
-- column copies: how many there are
-- column op_num: the ops of each
-- column function: the function of the first
SELECT run, rank, fingerprint, count(*) AS copies, max(op_num) AS op_num,
    arg_min(function, seq) AS function
FROM subgraphs
WHERE fingerprint IS NOT NULL
GROUP BY run_id, run, rank, process, fingerprint
HAVING count(*) > 1
ORDER BY copies DESC, run_id, fingerprint, rank, process
