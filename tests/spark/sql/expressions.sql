-- Arithmetic
SELECT x + 1, x - n, -x, n * 2, n / 2, x / 0, x / n, n // 2, n % 3, mod(n, -3), x % 2, x % 0,
    n & 6, (n|1), n * 1.5, n + 0.25, n::INT * 3000000000, abs(n), abs(x), sign(x), sign(n),
    greatest(x, 1), least(x, n, NULL), greatest(n), coalesce(x, n), nullif(n, 1.0),
    if(x > 1, n, 0.5), CASE n WHEN 1 THEN 'a' WHEN 2 THEN name END
FROM (SELECT name, duration_ms AS x, seq - 25 AS n FROM spans)
ORDER BY n;

-- Rounding
SELECT try_cast(x AS DECIMAL(12, 2)),
    round(x), round(x, 2), round(x, -1), round(x, 300), round(n, -1), round(n * 0.25, 1),
    floor(x), ceil(x), ceiling(n / 2), trunc(x), try_cast(x AS BIGINT), (n * 0.5)::INT, x::BOOLEAN,
    (n > 0)::INT, try_cast(x AS DECIMAL(12, 1))
FROM (SELECT name, duration_ms AS x, seq - 25 AS n FROM spans)
ORDER BY n;

-- Mathematics
SELECT sqrt(x), exp(n), pow(n, 2), power(2, n), n ** 3, ln(x), log(x), log10(x), log2(x),
    isnan(x / 0), isinf(x / 0), isfinite(x)
FROM (SELECT name, duration_ms AS x, seq - 25 AS n FROM spans)
ORDER BY n;

-- Numbers as text
SELECT x::VARCHAR, (-x)::VARCHAR, (-1 / x)::VARCHAR, (n + 'nan'::DOUBLE)::VARCHAR, x || 'ms',
    concat(x, NULL, n, x > 1), concat_ws('-', x, n * 0.5)
FROM (SELECT name, duration_ms AS x, seq - 25 AS n FROM spans)
ORDER BY n;

-- Comparisons
SELECT x = 0.5, x <> n, x BETWEEN n AND 3, n IN (1, 2.0, NULL), n NOT IN (1, 2), n = '2',
    x IS NULL, x IS DISTINCT FROM 0, (x > 1) IS NOT TRUE, NOT x > 1 OR n > 2 AND n < 9,
    (n > 1) = (x > 1), x / 0 > 1
FROM (SELECT name, duration_ms AS x, seq - 25 AS n FROM spans)
ORDER BY n;

-- Windows
SELECT row_number() OVER (ORDER BY x DESC), rank() OVER (ORDER BY name), dense_rank() OVER w,
    percent_rank() OVER w, cume_dist() OVER w, ntile(2) OVER w, lag(x) OVER w,
    lead(x, 2, 0) OVER w, first_value(x) OVER w, last_value(x) OVER w, nth_value(n, 2) OVER w,
    sum(n) OVER (ORDER BY n ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING),
    count(*) OVER (ORDER BY n RANGE BETWEEN 2 PRECEDING AND CURRENT ROW),
    count(*) FILTER (x > 1) OVER w, list(n) OVER w, max(x) OVER (), arg_max(n, x) OVER w
FROM (SELECT name, duration_ms AS x, seq - 25 AS n FROM spans)
WINDOW w AS (PARTITION BY name ORDER BY n)
ORDER BY n;

-- Text
SELECT len(s), length(s), strlen(s), lower(s), upper(s), lcase(s), ucase(s), left(s, n),
    right(s, n), substr(s, n), substring(s, n, 3), substring(s, 4, n), trim(s), ltrim(s), rtrim(s),
    trim(s, 'a '), ltrim(s, 'a'), rtrim(s, 'c'), lpad(s, 4, 'xy'), rpad(s, 4, '.'), repeat(s, n),
    replace(s, 'a', '$1'), replace(s, '', 'x'), md5(s), sha256(s), s || n, split_part(s, ',', n),
    instr(s, 'a'), strpos(s, ''), position('b' IN s), contains(s, ' '), starts_with(s, 'a'),
    prefix(s, ''), ends_with(s, 'c'), suffix(s, '5'), s < 'b', s = 'it''s {x} ${y}',
    s || '\n' || chr(10) || chr(0), to_json(s)
FROM (SELECT message AS s, step AS n, string_split(message, ',') AS l, fields, time AS t FROM logs)
ORDER BY n;

-- Like
SELECT s LIKE '%\x', s LIKE '_', s NOT LIKE '%o%', s ILIKE 'STRA%', s LIKE 'two%',
    s LIKE '100!%%' ESCAPE '!', s LIKE s
FROM (SELECT message AS s, step AS n, string_split(message, ',') AS l, fields, time AS t FROM logs)
ORDER BY n;

-- Regular expressions
SELECT regexp_matches(s, 'lines$'), regexp_matches(s, '\bnan\b'), s ~ 'n.\v',
    regexp_matches(s, 'STRA', 'i'), regexp_matches(s, 'o.l', 's'), regexp_matches(s, '{x}'),
    regexp_full_match(s, '[[:alpha:],]+'), s SIMILAR TO '\d.\d', regexp_replace(s, '\s', '_', 'g'),
    regexp_replace(s, '(\d)(\d)?', '<\2\10$\0\\>'), regexp_replace(s, '[][&&]', '', 'g'),
    regexp_replace(s, 'x*', '-'), regexp_extract(s, '(?P<n_1>\d+)\.(\d)', 2),
    regexp_extract(s, '\w+'), regexp_extract(s, '(L)|z', 1, 'i'), regexp_extract_all(s, '[^ ,]+'),
    regexp_split_to_array(s, '[ ,]'), string_split_regex(s, ',+')
FROM (SELECT message AS s, step AS n, string_split(message, ',') AS l, fields, time AS t FROM logs)
ORDER BY n;

-- Text as numbers
SELECT try_cast(s AS INT), try_cast(s AS DOUBLE), try_cast(s AS DECIMAL(9, 2)),
    try_cast(s AS BOOLEAN)
FROM (SELECT message AS s, step AS n, string_split(message, ',') AS l, fields, time AS t FROM logs)
ORDER BY n;

-- Lists
SELECT l, l[n], l[1], list_extract(l, -1), array_extract(l, 0), len(l), array_length(l),
    l || ['x'], list_contains(l, 'a'), list_has([n, NULL], 2), array_contains(l, s), 'b' IN l,
    list_position(l, 'c'), list_sort([s, NULL, 'b']), array_sort(l), list_min(l),
    list_max([n, 0.5]), array_to_string([n, NULL, 2], '+'), list_filter(l, lambda e: len(e) > n),
    list_value(n)::TEXT[], list_transform(l, lambda e: [upper(e)]), str_split(s, '.'),
    split(s, 'ss'), string_to_array(s, '|'), {'a': n, 'b': l}, ({'a': n}).a,
    [c || '!' FOR c IN l IF c <> '']
FROM (SELECT message AS s, step AS n, string_split(message, ',') AS l, fields, time AS t FROM logs)
ORDER BY n;

-- JSON
SELECT try_cast(fields.loss AS INT), fields.deep.a > 0,
    fields, fields ->> 'loss', fields ->> '$.tag', fields -> 'tag', fields.deep, fields.deep.z,
    fields ->> '$.deep.z[1]', fields -> '$.deep.z[1]', fields.deep.z ->> 0, fields ->> '$."a.b"',
    fields ->> 'a.b', fields['n'], fields.loss::DOUBLE, (fields ->> 'loss')::DOUBLE, fields.n::INT,
    fields.ok::BOOLEAN, fields.ok::INT, fields.n = 3, (fields ->> 'n') = 3, fields.tag = '"a"',
    fields.tag ->> '$', json_extract(fields, '$.ok'), json_extract_string(fields, 'n'),
    json_exists(fields, 'tag'), json_keys(fields), to_json(fields), fields::VARCHAR
FROM (SELECT message AS s, step AS n, string_split(message, ',') AS l, fields, time AS t FROM logs)
ORDER BY n;

-- Times
SELECT t, t::VARCHAR, t::DATE, t::TIMESTAMP, t::DATE::VARCHAR, t + INTERVAL 90 MINUTE,
    t - INTERVAL '1 month 2 days 0.5 seconds', t > '2020-01-01', t < now(), epoch(t), epoch_ms(t),
    epoch_us(t), epoch_ns(t), make_timestamptz(n * 1000), date_trunc('hour', t),
    date_trunc('week', t), extract(minute FROM t), date_part('epoch', t), year(t), quarter(t),
    month(t), week(t), day(t), hour(t), minute(t), second(t)
FROM (SELECT message AS s, step AS n, string_split(message, ',') AS l, fields, time AS t FROM logs)
ORDER BY n;

-- Aggregates
SELECT count(*), count(x), count(DISTINCT n // 4), count(*) FILTER (x > 1), count_if(x > 1),
    sum(n), sum(x), sum(n * 0.5), sum(DISTINCT n // 4), avg(n), avg(n * 0.5), min(x), max(name),
    median(n), quantile_cont(x, 0.25), quantile_cont(n, [0.1, 0.9]), stddev(n), var_pop(n),
    bool_and(x > 0), bool_or(x > 9), arg_min(x, n), arg_max(x, n), arg_max(n, n // 100), list(x),
    list(x ORDER BY x DESC NULLS FIRST), list(n) FILTER (n > 99),
    array_agg(DISTINCT n // 6 ORDER BY n // 6), string_agg(x, '|' ORDER BY n DESC),
    string_agg(name), first(x), last(x), any_value(x), first(n ORDER BY x DESC),
    sum(count(*)) OVER ()
FROM (SELECT name, duration_ms AS x, seq - 25 AS n FROM spans)
GROUP BY name ORDER BY name;
