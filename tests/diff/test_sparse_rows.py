"""Another compiler may leave out any column. Every reader still answers."""

import random

import pytest

from sotlog.analysis.catalog import load_catalog
from sotlog.cli import diff_text, findings_text
from sotlog.core import schema
from sotlog.store import Store
from tests.diff.runs import write

IR = '{\n(%0) = "pd_op.data" () {name:"x"} : () -> tensor<4xf32>\n(%1) = "pd_op.exp" (%0) {}\n}'
BY_NAME = {
    "stage": ["captured", "backward"],
    "dialect": ["pir", "python"],
    "category": ["call", "too_small", "host_read", "cache_full"],
    "status": ["compiled", "failed", "fallback"],
    "cause": ["shape", "value"],
    "text": [IR, "", "def f():\r\n  a\rb\n"],
}
BY_TYPE = {
    "text": ["f", "g", "", "名\n字"],
    "int": [0, 1, 2, -1],
    "float": [0.0, 2.5, -1.0, float("nan"), float("inf")],
    "bool": [True, False],
    "json": [{"a": 1}],
    "text[]": [[], ["g"], [None]],
    "int[]": [[], [1], [None]],
}


def sparse_events(choose, share):
    kinds = [table for table in schema.public_tables() if table.kind not in (None, "process")]
    for table in kinds * 4:
        given = (column for column in table.fields if choose.random() < share)
        yield (
            table.kind,
            {c.name: choose.choice(BY_NAME.get(c.name, BY_TYPE[c.type])) for c in given},
        )


@pytest.mark.soaks
def test_every_reader_answers(project, pytestconfig):
    store = Store(project.store)
    for seed in range(80 if pytestconfig.getoption("--soak") else 4):
        choose = random.Random(seed)
        for name in "ab":
            write(project, name, list(sparse_events(choose, [0.1, 0.4, 0.7, 0.9][seed % 4])))
        lines = list(diff_text.text_lines(store.diff("a", "b", ir=True), None))
        for problem in store.show("b")["problems"]:
            lines += findings_text.text_lines(problem)
        lines += [function["summary"] for function in store.tree("b")["functions"]]
        assert [line for line in lines if "None" in line] == [], seed
        assert len(store.history(["a", "b"])) == 2
    assert all(store.query(query.name).column_names for query in load_catalog())
