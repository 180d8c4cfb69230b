"""What holds for the three IR parsers, whatever the text."""

import functools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sotlog.ir.dialects import DIALECTS, summary
from tests.importing.logs import FIXTURES, Scanned, text_of
from tests.unit import test_anf, test_fx, test_pir
from tests.unit.fuzzing import hang_guard, mutations, stretched

_SMALL = {"pir": test_pir.PROGRAM, "fx": test_fx.GRAPH, "anf": test_anf.PRINT}
_LOGS = {
    "pir": ["paddle/control_flow.print_ir.paddle300.txt.gz", "paddle/clean_mlp.print_ir.txt.gz"],
    "fx": ["torch/dynamic.trace.zst", "torch/versions.2.1.txt.zst"],
}
# What a compiler numbers or the user names.
_NAMES = {
    "pir": r"(?<=%)\d+\b",
    "anf": r"(?<=%)\d+\b|(?<=%para)\d+|(?<=CNode_)\d+",
    "fx": r"(?<=\b[lL]_)\w+_\b",
}
_A_LINE_OF_AN_OP = {"pir": r'^ +\(%.*\) = "', "anf": r"^  %\d+\(", "fx": r'^ +\w+: ".*" = \w+[.(]'}
each_dialect = pytest.mark.parametrize("name", DIALECTS)


@functools.cache
def prints(name):
    if name == "anf":
        real = [text_of(path) for path in sorted(FIXTURES.glob("mindspore/baseline/ir/*"))]
    else:
        rows = Scanned(*(FIXTURES / log for log in _LOGS[name])).rows["ir"]
        real = sorted({row["text"] for row in rows if row["dialect"] == name}, key=len)[-8:]
    assert real
    return [_SMALL[name], *real]


def checked(name, text):
    dialect = DIALECTS[name]
    with hang_guard():
        ops = dialect.parse(text)
        found = summary(ops, dialect)
        for op in ops[:100]:
            dialect.shown_attributes(op), dialect.name_of(op)
    for position, op in enumerate(ops):
        assert op.depth == (0 if op.parent is None else ops[op.parent].depth + 1)
        assert op.parent is None or op.parent < position
        assert len(op.result_shapes) == len(op.result_types)
        assert op.line is None or op.line < 2**63
    return ops, found


@each_dialect
@given(data=st.data())
def test_any_text_gives_a_tree_of_ops(name, data):
    checked(name, data.draw(st.text() | mutations(prints(name))))


@each_dialect
@given(data=st.data())
def test_no_repetition_stalls_a_parser(name, data):
    checked(name, data.draw(stretched(prints(name), 30_000)))


_PIR_OP, _ANF_GRAPH = '(%0) = "a.b" () {} ', "subgraph @g() {\n  %0(x) = "
AWKWARD = [
    ("pir", _PIR_OP, " { (", "x"),
    ("pir", _PIR_OP, " : (", ""),
    ("pir", _PIR_OP, " ->", '"'),
    ("pir", _PIR_OP, "symbolic_shape:(shape_data)[", ""),
    ("anf", _ANF_GRAPH + "F()\n      # In file a.py:", "1", ""),
    ("fx", "# File: a.py:", "1", " in f\nx = f()"),
    ("fx", "def forward(self, ", "a", "!):"),
    ("fx", "def forward(self, ", "a: b[", "):"),
    ("fx", "def forward(self, ", "a: Sym(", "):"),
    ("fx", 'a: "b"; ', "a", ""),
    ("fx", "x = f(", '\\"', ""),
]


@pytest.mark.parametrize(("name", "start", "part", "end"), AWKWARD)
def test_repetitions_that_invite_backtracking(name, start, part, end):
    checked(name, start + part * (400_000 // len(part)) + end)


def test_a_long_chain_of_inputs():
    lines = [f'(%{n + 1}) = "pd_op.data" (%{n})' for n in range(3000)]
    assert checked("pir", "\n".join([*lines, '() = "pd_op.use" (%3000)']))[1]["op_num"] == 1


@pytest.mark.parametrize(("levels", "uses"), [(600, "b"), (60, "b, b")])
def test_bodies_within_bodies(levels, uses):
    module = "{0}class body(Module):\n{0}b = self.body\n{0}y = cond({1})"
    ops, _ = checked("fx", "\n".join(module.format(" " * n, uses) for n in range(levels)))
    assert max(op.depth for op in ops) >= 59
    assert (None, "self.body") in {(op.op, op.attributes) for op in ops}


@each_dialect
@given(data=st.data(), suffix=st.integers(0, 10**6))
def test_renaming_keeps_the_fingerprint(name, data, suffix):
    text = data.draw(st.sampled_from(prints(name)))
    renamed = re.sub(_NAMES[name], lambda found: f"{found[0]}{suffix}", text)
    assert checked(name, renamed)[1] == checked(name, text)[1]


@each_dialect
@given(data=st.data(), noise=st.text(st.characters(exclude_characters="\n"), max_size=20))
def test_a_line_that_is_not_understood_is_kept_and_changes_the_fingerprint(name, data, noise):
    text = data.draw(st.sampled_from(prints(name)))
    places = [found.start() for found in re.finditer(_A_LINE_OF_AN_OP[name], text, re.MULTILINE)]
    at = data.draw(st.sampled_from(places)) if places else text.index("\n        return") + 1
    line = f"  %9(?stray {noise}"
    ops, found = checked(name, f"{text[:at]}{line}\n{text[at:]}")
    before, expected = checked(name, text)
    assert len(ops) == len(before) + 1
    assert found["fingerprint"] != expected["fingerprint"]
