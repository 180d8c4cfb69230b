-- A limit takes the rows in the order of the files
SELECT message FROM logs WHERE step > 0 LIMIT 4 OFFSET 2;

-- The order of a subquery survives a filter
SELECT seq FROM (FROM spans ORDER BY duration_ms DESC, seq) WHERE name <> 'a' LIMIT 5;

-- Rows are numbered in the order of a subquery
SELECT seq, row_number() OVER () FROM (FROM logs ORDER BY message, seq);

-- ORDER BY ALL
SELECT line, level FROM logs ORDER BY ALL DESC;

-- DISTINCT
SELECT DISTINCT line FROM logs ORDER BY 1 NULLS FIRST;

-- DISTINCT ON
SELECT DISTINCT ON (line) line, step FROM logs ORDER BY line, step DESC;

-- Outputs by their names
SELECT -step AS step, step + 1 AS b, b * 2 AS c FROM logs WHERE c > 2 ORDER BY step;

-- In an expression, a column comes before an output
SELECT -step AS step FROM logs ORDER BY step + 1;

-- An output comes before a column that is not grouped
SELECT step % 2 AS step, count(*) FROM logs GROUP BY step % 2 HAVING step > 0;

-- GROUP BY ALL
SELECT line + 1 AS a, a * 2, 'k', count(*) AS n FROM logs GROUP BY ALL HAVING n > 1 ORDER BY a;

-- A window over groups
SELECT upper(name) AS u, max(seq) FROM spans GROUP BY u QUALIFY rank() OVER (ORDER BY u) > 1 ORDER
    BY 2;

-- A star with changes
SELECT * EXCLUDE (pid) REPLACE (-seq AS seq) RENAME (step AS s), seq, NULL FROM main.LOGS;

-- Columns of one name
FROM (SELECT a.seq, b.seq FROM logs a JOIN logs b ON a.seq = b.step) ORDER BY seq_1;

-- A CTE hides a table
WITH logs(a) AS (SELECT seq FROM spans), runs AS (FROM logs) SELECT (SELECT max(a) FROM runs), 1;

-- An aggregate of nothing
SELECT count(*), 'k' FROM logs WHERE false;

-- FULL JOIN merges its keys
FROM (SELECT step AS k, seq FROM logs) FULL JOIN (SELECT seq // 2 AS k FROM spans) USING (k) ORDER
    BY ALL;

-- NATURAL JOIN
FROM (SELECT step, line FROM logs) NATURAL RIGHT JOIN (VALUES (1, 'a'), (99, 'b')) v(step, s) ORDER
    BY s;

-- ANTI and SEMI JOIN
SELECT step FROM logs ANTI JOIN range(3) r(step) USING (step) SEMI JOIN runs USING (run_id) ORDER
    BY 1;

-- LATERAL
SELECT l.seq, n FROM logs l, LATERAL (SELECT count(*) AS n FROM logs WHERE line = l.line) ORDER BY
    1;

-- Subqueries as values
SELECT step, (SELECT max(seq) FROM logs WHERE line = l.line), step NOT IN (SELECT line FROM logs),
    line IN (SELECT step FROM logs), line IN (SELECT step FROM logs WHERE false) FROM logs l WHERE
    EXISTS (FROM logs WHERE seq = l.step) ORDER BY 1;

-- Subqueries as filters
SELECT seq FROM logs WHERE line NOT IN (SELECT step FROM logs WHERE step > 1) AND step IN (FROM
    range(9));

-- UNION BY NAME
SELECT seq, message FROM logs UNION ALL BY NAME SELECT 0.5 AS seq, name, [1] AS l FROM spans;

-- A UNION of different types
SELECT line FROM logs UNION ALL SELECT name FROM spans UNION SELECT NULL ORDER BY 1 LIMIT 6;

-- EXCEPT and INTERSECT
(SELECT step FROM logs EXCEPT SELECT line FROM logs) INTERSECT ALL FROM range(9) ORDER BY 1;

-- Lists side by side
SELECT seq, unnest(string_split(message, ',')), unnest([1, step]) + 1 FROM logs;

-- A list in FROM
SELECT seq, word FROM logs, unnest(string_split(message, ' ')) AS w(word) ORDER BY ALL;

-- A list that an aggregate made
SELECT name, unnest(list(seq ORDER BY seq)) AS s FROM spans GROUP BY name ORDER BY s;
