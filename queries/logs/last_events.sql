-- What happened last, newest first. `ranks` counts among at least the last 10,000 events.
--
-- phrase: last events
-- phrase: what happened last
-- limit: 20
-- column time: when
-- column kind: the kind of event
-- column summary: one line about it
SELECT run, rank, time, kind, summary
FROM (
    (
        SELECT run_id, run, rank, process, seq, time, log_line, kind, summary
        FROM events
        WHERE log_line IS NULL
        ORDER BY time DESC, seq DESC, run_id, process
        LIMIT $enough
    )
    UNION ALL
    -- Many lines of an imported log have no time.
    (
        SELECT run_id, run, rank, process, seq, time, log_line, kind, summary
        FROM events
        WHERE log_line IS NOT NULL
        ORDER BY log_line DESC, seq DESC, run_id, process
        LIMIT $enough
    )
)
ORDER BY if(log_line IS NULL, time, NULL) DESC, log_line DESC, seq DESC, run_id, process
