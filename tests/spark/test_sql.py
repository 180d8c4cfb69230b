"""Users' SQL means the same on both engines, above all where Spark's own SQL would differ.

Each statement in sql/ has many columns, since a query costs far more than a column.
"""

from pathlib import Path

import pytest

from sotlog.analysis.spark.translation import functions

TEXT = "\n".join(path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("sql/*")))
STATEMENTS = dict(part.strip("\n -").split("\n", 1) for part in TEXT.split(";\n")[:-1])


@pytest.mark.spark
@pytest.mark.parametrize("title", STATEMENTS)
def test_same_rows(engines, title):
    engines("edges").compare(STATEMENTS[title])


def test_every_function_with_a_rule_is_compared():
    words = (name for name in functions.names() if name.isidentifier() and "like" not in name)
    assert [name for name in words if f"{name}(" not in TEXT] == []
