-- What happened last, newest first.
--
-- phrase: last events
-- phrase: what happened last
-- limit: 20
-- column time: when
-- column kind: the kind of event
-- column summary: one line about it
SELECT run, rank, time, kind, summary
FROM events
-- Many lines of an imported log have no time.
ORDER BY if(log_line IS NULL, time, NULL) DESC, log_line DESC, seq DESC, run_id, process
