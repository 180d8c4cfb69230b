import pytest

from tests.diff.runs import (
    call,
    compiling,
    fallback,
    graph,
    graph_break,
    outline,
    place,
    recompile,
    source,
)

TWICE = "def f(a):\n    a = g(a)\n    a.item()\n    a = h(a)\n    a.item()\n"
ONCE = "def f(a):\n    a = g(a)\n    a = h(a)\n    a.item()\n"
HIT, MISS = (("cache_lookup", {"hit": hit, "function": "f"}) for hit in (True, False))


def training(steps, *, evaluates=False):
    """It recompiles on every step."""
    again = [call(compiling(recompile("lr", "value"), graph(f"v{n}"))) for n in range(1, steps)]
    evaluation = [
        call(compiling(recompile("training", "mode"), graph("eval"))),
        call(compiling(graph("m", function="metric"), function="metric"), name="metric"),
    ]
    return [call(compiling(graph("v0"))), *again, *evaluation * evaluates]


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
    "a log has the slots of variables": (
        [recompile("<variable 1>", "value"), recompile("<variable 0>.n", "value", function="g")],
        [
            recompile("<result before the break>", "value"),
            recompile("self.n", "value", function="g"),
        ],
        [],
    ),
    "another member of a variable in a slot": (
        [recompile("<variable 0>.n", "value")],
        [recompile("self.lr", "value")],
        [("recompile", "added", "f", 1), ("recompile", "removed", "f", 1)],
    ),
    "a break goes": ([graph_break("a.item()")], [], [("graph_break", "removed", "f", 1)]),
    "graphs": (
        [graph("p"), graph("q", function="gone")],
        [graph("r"), graph("s", function="new")],
        [
            ("subgraph", "added", "new", 1),
            ("subgraph", "removed", "gone", 1),
            ("subgraph", "changed", "f", 1),
        ],
    ),
    "recompiles": (
        [recompile("x"), recompile("y", "dtype", function="g")],
        [recompile("x"), recompile("x"), recompile("x"), recompile("z", "value", line=5)],
        [
            ("recompile", "changed", "f", 1),
            ("recompile", "added", "f", 5),
            ("recompile", "removed", "g", 1),
        ],
    ),
    "another value is another cause": (
        [source("def f(lr, tag):\n    return lr, tag\n"), recompile("lr", "value")],
        [source("def f(lr, tag):\n    return lr, tag\n"), recompile("tag", "value")],
        [("recompile", "added", "f", 2), ("recompile", "removed", "f", 2)],
    ),
    "a rare recompile that drowns in others is not mended": (
        [recompile("training", "mode")],
        [recompile("n", "value")] * 5,
        [("recompile", "added", "f", 1)],
    ),
    "a skipped function explains its callees": (
        [call(compiling(graph("p")))],
        [
            call(
                compiling(graph("q", function="layer"), function="layer"),
                compiling(recompile("self", "object", function="layer"), function="layer"),
            ),
            ("blind_spot", place(category="try_or_with")),
        ],
        [("fallback", "added", "f", 1)],
    ),
    "a few more recompiles are chance": ([recompile()] * 6, [recompile()] * 7, []),
    "the new one of two identical lines": (
        [source(ONCE), graph_break("a.item()", line=4)],
        [source(TWICE), graph_break("a.item()", line=5), graph_break("a.item()", line=3)],
        [("graph_break", "added", "f", 3)],
    ),
    "a break is mended and another is made": (
        [source(ONCE), graph_break("a.item()", line=4)],
        [
            source("def f(a):\n    b = a.max().item()\n    a = g(a)\n    a = h(a)\n"),
            graph_break("b = a.max().item()", line=2),
        ],
        [("graph_break", "added", "f", 2), ("graph_break", "removed", "f", 4)],
    ),
    "a break moves into a helper": (
        [graph_break("n = a.item()", line=4)],
        [
            graph_break("size = x.item()", function="helper", line=9),
            graph_break("print(x)", category="side_effect"),
        ],
        [("graph_break", "added", "f", 1)],
    ),
    "an old break is reached from another function": (
        [graph("p", function="g"), graph_break("a.item()", frame_function="f", frame_file="m.py")],
        [
            *(graph(name, 5, function="g") for name in "qr"),
            *(graph_break("a.item()", frame_function=f, frame_file="m.py") for f in "fg"),
        ],
        [("graph_break", "changed", "f", 1)],
    ),
    "the costlier break comes first": (
        [graph("p", 4), graph("q", 90, function="g")],
        [graph_break("a.item()"), graph_break("b.item()", function="g")],
        [("graph_break", "added", "g", 1), ("graph_break", "added", "f", 1)],
    ),
    "the limit follows from the recompiles": (
        [],
        [recompile(), recompile(), fallback("cache_full")],
        [("recompile", "added", "f", 1)],
    ),
    "a compile fails": (
        [compiling(graph("p"))],
        [compiling(status="failed")],
        [("fallback", "added", "f", 1)],
    ),
    "more steps": (training(3), training(9), []),
    "more steps before the evaluation": (
        training(3, evaluates=True),
        training(9, evaluates=True),
        [],
    ),
    "fewer steps before the evaluation": (
        training(9, evaluates=True),
        training(3, evaluates=True),
        [],
    ),
    "only the longer run evaluates": (training(9, evaluates=True), training(3), []),
    "a regression in a shorter run": (
        [call(compiling(graph("v0"))), *[call()] * 20],
        training(3),
        [("recompile", "added", "f", 1)],
    ),
    "a cold cache": (
        [compiling(HIT, graph("p"))],
        [compiling(MISS, graph("p"))],
        [("cache", "added", "f", 1)],
    ),
    "a warm cache": (
        [compiling(MISS, graph("p"))],
        [compiling(HIT, graph("p"))],
        [("cache", "removed", "f", 1)],
    ),
    "a changed graph explains its cache miss": (
        [compiling(HIT, graph("p"))],
        [compiling(MISS, graph("q"))],
        [("subgraph", "changed", "f", 1)],
    ),
    "a cache that only one run uses": ([compiling(HIT, graph("p"))], [compiling(graph("p"))], []),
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
    assert outline(compare(old, new)["findings"]) == expected


def test_what_is_not_compared_is_noted(compare):
    report = compare(training(3), training(9))
    assert report["totals"]["recompiles"] == [2, 2]
    assert report["notes"] == [
        "b made more calls of f (9 against 3). Only what both reached is compared, "
        "which leaves out 6 subgraphs, 6 recompiles."
    ]


def test_a_recompile_names_the_callee_that_reads_the_value(compare):
    code = [
        source("def f(net):\n    return g(net)\n"),
        source("def g(self):\n    return self.phase\n", function="g", line=8),
    ]
    (finding,) = compare(code, [*code, recompile("net.phase", "value")])["findings"]
    assert (finding["line"], finding["effects"]) == (1, ["it is read in g, m.py:9"])


def test_a_branch_that_one_run_took_is_left_out(compare):
    text = "def f(x):\n    if x.sum():\n        x = g(x)\n    return h(x)\n"
    start = [
        source(text),
        compiling(graph("p"), graph_break("if", line=2, category="control_flow")),
    ]
    taken, passed = (compiling(graph(f"g{n}", line=n), line=n, continuation=True) for n in (3, 4))
    report = compare([*start, passed], [*start, taken, passed], fail_on="op_num,subgraphs")
    assert (report["findings"], [row["tripped"] for row in report["gate"]]) == ([], [False, False])
    assert report["notes"][0].endswith("which leaves out 1 subgraph.")


def test_two_breaks_share_a_split(compare):
    breaks = [graph_break("a.item()", line=2), graph_break("b.item()", line=5)]
    findings = compare([graph("p", 9)], [*breaks, *(graph(name, 3) for name in "qrs")])["findings"]
    assert [finding["effects"] for finding in findings] == [
        ["splits a subgraph of 9 ops into 3 + 3 + 3, with 1 other site"],
        ["cuts the same subgraphs as m.py:2"],
    ]
