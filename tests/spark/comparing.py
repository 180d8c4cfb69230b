import math

import pytest

from sotlog.analysis.folding import finished_sql


def alike(value):
    """Equal to the other engine's value. Sums of doubles may differ in the last bits."""
    if isinstance(value, float):
        return pytest.approx(value, rel=1e-12, abs=0, nan_ok=math.isnan(value))
    if isinstance(value, dict):
        return {key: alike(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(alike, value))
    return value


def _heading(relation):
    return list(zip(relation.columns, map(str, relation.types), strict=True))


class Engines:
    """The same runs, open on DuckDB and on Spark."""

    def __init__(self, duckdb, spark):
        self.duckdb, self.spark = duckdb, spark

    def compare(self, sql):
        """Names, types, values and their order. Returns the rows."""
        expected, found = self.duckdb.select(sql), self.spark.select(sql)
        rows, found_rows = expected.fetchall(), found.fetchall()
        assert rows, "nothing to compare"
        assert _heading(found) == _heading(expected), (_heading(found), _heading(expected))
        assert len(found_rows) == len(rows), (found_rows, rows)
        differences = {
            name: (row[index], other[index])
            for row, other in zip(rows, found_rows, strict=True)
            for index, name in enumerate(expected.columns)
            if other[index] != alike(row[index])
        }
        assert not differences, f"on DuckDB and on Spark: {differences}"
        return rows

    def compare_phrase(self, sql, limit=None):
        return self.compare(finished_sql(self.duckdb, sql, limit))
