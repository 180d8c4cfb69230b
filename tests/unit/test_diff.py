import pytest

import sotlog


def place(function="f", line=1, file="m.py", **more):
    return {"function": function, "file": file, "line": line, **more}


def graph(fingerprint, op_num=10, **where):
    return "subgraph", {"fingerprint": fingerprint, "op_num": op_num, **place(**where)}


def graph_break(text, **where):
    return "graph_break", {"source_line": text, "reason": "Why.", **place(**where)}


def recompile(subject="x", **where):
    return "recompile", {"cause": "shape", "subject": subject, **place(**where)}


def fallback(category):
    return "fallback", {"category": category, "reason": category, **place()}


@pytest.fixture
def compare(project):
    def compare(old, new):
        for name, events in (("a", old), ("b", new)):
            sotlog.configure(enabled=True, dir=project.store, run=name)
            sotlog.get_logger().info("begin")
            for kind, fields in events:
                sotlog.emit(kind, **fields)
        sotlog.configure()
        return sotlog.open(project.store).diff("a", "b")

    return compare


CASES = {
    "moved and reordered": (
        [graph("p"), graph("q", function="g"), graph_break("a.item()", line=3), recompile()],
        [
            graph("q", function="renamed"),
            graph("p", line=9, file="other/m.py"),
            graph_break("a.item()", line=8, file="other/m.py"),
            recompile(line=9),
            fallback("too_small"),
        ],
        [],
    ),
    "an identical line is a second site": (
        [graph_break("a.item()", line=3)],
        [graph_break("a.item()", line=3), graph_break("a.item()", line=2)],
        [("graph_break", "added", "f", 2)],
    ),
    "an edited line in a renamed file": (
        [graph_break("a.item()", line=3), recompile()],
        [graph_break("b.item()  # TODO", line=5, file="v2.py"), recompile(file="v2.py")],
        [],
    ),
    "a recompiled variant grows": (
        [graph("p"), recompile(compile_id=1), graph("q", 20, compile_id=1)],
        [graph("p"), recompile(compile_id=1), graph("r", 96, compile_id=1)],
        [("subgraph", "changed", "f", 1)],
    ),
    "a variant for other data": (
        [graph("p"), recompile(compile_id=1), graph("q", compile_id=1)],
        [graph("p"), recompile(compile_id=1), graph("r", compile_id=1)],
        [],
    ),
    "a break goes": ([graph_break("a.item()")], [], [("graph_break", "removed", "f", 1)]),
    "graphs": (
        [graph("p"), graph("q", function="gone")],
        [graph("r"), graph("s", function="new")],
        [
            ("subgraph", "changed", "f", 1),
            ("subgraph", "added", "new", 1),
            ("subgraph", "removed", "gone", 1),
        ],
    ),
    "recompiles": (
        [recompile("x"), recompile("y")],
        [recompile("x"), recompile("x"), recompile("z", line=5)],
        [
            ("recompile", "changed", "f", 1),
            ("recompile", "added", "f", 5),
            ("recompile", "removed", "f", 1),
        ],
    ),
    "a fallback explains a lost graph": (
        [graph("p")],
        [fallback("exception")],
        [("fallback", "added", "f", 1)],
    ),
    "a break explains nothing in another function": (
        [graph("p", function="g")],
        [graph("q", function="g"), graph_break("a.item()")],
        [("graph_break", "added", "f", 1), ("subgraph", "changed", "g", 1)],
    ),
}


@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_findings(compare, old, new, expected):
    findings = compare(old, new)["findings"]
    assert [(f["kind"], f["change"], f["function"], f["line"]) for f in findings] == expected


def test_changed_settings(compare):
    report = compare([("setting", {"key": "k", "value": "1"})], [])
    assert report["settings"] == [{"key": "k", "a": "1", "b": None}]
