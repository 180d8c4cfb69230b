-- Look-ups in the compile caches on disk, misses first.
--
-- phrase: cache hits and misses
-- phrase: cache misses
-- phrase: why did the cache miss
-- phrase: compile cache
-- column function: the function
-- column cache: which cache
-- column hit: whether an entry was used
-- column lookups: how often
-- column reason: why not, or why a hit may be wrong
SELECT run, rank, function, cache, hit, count(*) AS lookups, reason
FROM cache_lookups
GROUP BY run_id, run, rank, function, cache, hit, reason
ORDER BY hit, run_id, min(seq), rank, function, cache, reason
