"""Pages of runs that are hostile, huge, empty or imported."""

import json

import pytest

from sotlog.report import limits
from tests.diff.runs import call, compiling, graph_break, log, place, recompile, source, write
from tests.importing.logs import FIXTURES, imported
from tests.report.browser import opened
from tests.report.pages import page_of

pytestmark = pytest.mark.browser

MARKUP = "</script><img src=x onerror=alert(1)><a href='//127.0.0.1:9'>&lt;{{7*7}}%{x}\"\\N"
TYPE = "tensor<4xf32>"


def subgraph(name, ops, **where):
    lines = [f'(%0) = "pd_op.data" () {{name:"x"}} : () -> {TYPE}']
    lines += [f'(%{n + 1}) = "{op}" (%{n}) {{}} : ({TYPE}) -> {TYPE}' for n, op in enumerate(ops)]
    text = "\n".join(["{", *lines, "}"])
    return [
        ("subgraph", {"name": name, "op_num": len(ops), **place(**where)}),
        ("ir", {"subgraph": name, "stage": "captured", "dialect": "pir", "text": text}),
    ]


def test_recorded_text_stays_text(browser, project):
    where = {"function": MARKUP, "file": MARKUP}

    def events(*more, op):
        graph, (_, ir) = subgraph(MARKUP, [op], **where)
        ir["text"] = ir["text"].replace('"x"', '"<b>&lt;</b>"')
        own = [graph, *more, ("guard", {"function": MARKUP, "expression": MARKUP})]
        code = {"subgraph": MARKUP, "stage": MARKUP, "dialect": "python", "text": MARKUP}
        return [
            source(f"def f():\n    {op} = 1  # {MARKUP}\n", **where),
            call(compiling(*own, **where), ("ir", ir), ("ir", code), name=MARKUP),
            ("grad_node", {"graph": "g", "node": 0, "name": "<i>&amp;</i>", "next_ids": [7]}),
            ("setting", {"key": MARKUP, "value": op + MARKUP}),
            log(f"{op} {MARKUP} \x1b[K\u202e", "error"),
        ]

    write(project, "a<b>", events(op="exp"))
    stops = graph_break(MARKUP, line=2, reason=MARKUP, **where), recompile(MARKUP, **where)
    write(project, "b<b>", events(*stops, op="tanh"))
    for runs in (["b<b>"], ["a<b>", "b<b>"]):
        with opened(browser, page_of(project, *runs)) as report:
            text = report.each_view()
            assert MARKUP in report.page.locator(".finding h3").first.text_content()
            assert r"\x1b[K\u202e" in text
            assert not {"\x1b", "\u202e"} & set(text)
            assert report.page.locator("img, i, .view b:not(.hint b, .titles b)").count() == 0
            assert report.page.locator("a:not([href^='#'])").count() == 0
            if len(runs) == 1:
                assert report.go("#backward").texts(".node text") == ["<i>&amp;</i>"]
                assert "<b>&lt;</b>" in text
                assert MARKUP in report.go("#timeline").texts(".bartext")


def test_it_says_what_it_left_out(browser, project, monkeypatch):
    smaller = {"FINDINGS": 2, "TREE_NODES": 5, "SOURCE_LINES": 4, "SUBGRAPHS": 4, "GUARDS": 3}
    smaller |= {"IR_CHARACTERS": 900, "DRAWN_NODES": 3, "NODES_OF_A_DRAWING": 2, "TIMELINE_BARS": 3}
    smaller |= {"FIRST_LOG_ROWS": 2, "LAST_LOG_ROWS": 2, "GRAVE_LOG_ROWS": 1}
    for name, value in smaller.items():
        monkeypatch.setattr(limits, name, value)
    events = []
    for n in range(6):
        where = {"function": f"f{n}", "line": 10 * n + 1}
        graph, ir = subgraph(f"g{n}", ["pd_op.exp"] * (n + 1), **where)
        made = compiling(graph, graph_break("x", **where), ("guard", {"expression": "x"}), **where)
        events += [source(f"def f{n}():\n    x\n", **where), call(made, ir)]
        events += [log(f"row {n}", "warning" if n == 2 else "info")]
    write(project, "big", events)
    with opened(browser, page_of(project)) as report:
        assert [text.split(".")[0] for text in report.texts(".plain li")] == [
            "Problems: The page has 2 of 6 problems",
            "Source: The page has 2 of 6 functions",
            "Subgraphs: The page has 4 of 6 subgraphs",
            "Subgraphs: The page has 2 of 4 prints of IR",
            "Subgraphs: The page has 1 of 2 drawings",
            "Timeline: The page has 3 of 6 compiles, the longest",
            "Timeline: The page has 3 of 7 breaks and warnings",
            "Timeline: One bar stands for up to 3 steps or calls",
            "Tree: The page has 5 of 24 entries",
            "Guards: The page has 3 of 6 guards",
            "Log: The page has 5 of 7 log rows",
        ]
        assert report.go("#log").column("message") == ["begin", "row 0", "row 2", "row 4", "row 5"]
        assert report.go("#subgraphs").column("subgraph") == ["g5", "g4", "g3", "g2"]
        assert (
            "first 3 of 7 nodes" in report.go("#subgraph/g5/drawing:captured").texts(".notice")[0]
        )
        assert "left out" in report.go("#subgraph/g4/drawing:captured").texts(".empty")[0]
        assert "sotlog ir" in report.go("#subgraph/g2").texts(".empty")[0]
        report.each_view()


def test_the_log_is_searched_and_filtered(browser, project):
    rows = [log(f"row {n}", "error" if n % 100 == 7 else "info") for n in range(500)]
    write(project, "long", [*rows, log("Slow", "warning", fields={"loss": float("nan")})])
    with opened(browser, page_of(project), "#log") as report:
        assert len(report.column("message")) == 200
        assert len(report.click(".more").column("message")) == 502
        report.find("[aria-label=level]").select_option("warning and graver")
        assert report.column("level") == [*["error"] * 5, "warning"]
        report.find("input").fill("LOSS=nan")
        assert report.column("message") == ["Slow  loss=NaN"]
        assert report.texts("[role=status]") == ["1 of 502 log rows"]


def test_sparse_rows_are_shown_or_counted(browser, project):
    events = [
        ("ir", {"subgraph": "ahead", "text": "only IR"}),
        ("source", {"function": "f", "text": "def f(): ..."}),
        graph_break(None, file="", line=0),
        ("blind_spot", place(line=9, reason="Skipped.")),
        ("grad_node", {"graph": "g", "node": -1, "name": "A", "next_ids": [5], **place(line=9)}),
        ("grad_node", {"graph": "g", "node": 5, "name": "B"}),
        *(graph_break(None, line=9, reason=f"Reason {n}.") for n in range(limits.QUERY_ROWS)),
    ]
    write(project, "sparse", events)
    with opened(browser, page_of(project)) as report:
        report.each_view()
        assert (
            report.go("#problems").texts(".plain li")[0].startswith("Source: The page has 1 of 2")
        )
        assert report.go("#source").texts(".line .text") == ["This line was not recorded."]
        assert report.go("#tree").texts("p.aside") == ["These are the first 20 rows."]
        assert report.go("#subgraphs").texts("[role=status]") == ["1 subgraph"]
        assert report.click("td a").texts(".listing .text") == ["only IR"]
        assert report.go("#backward").find(".edge").count() == 1
        assert report.click(".node:has-text('A')").address == "#line/m.py:9"


def test_a_kernel_without_a_handle_is_tied_by_its_name(browser, project):
    captured = "class GraphModule(torch.nn.Module):\n    def forward(self, x):\n"
    captured += "        act = torch.relu(x)\n        return (act,)\n"
    code = "fused_0 = async_compile.cpp(KERNEL)\ndef call(x):\n    fused_0(x)\n    return x"
    ties = json.dumps({"cppCodeToPost": {"fused_0": ["relu"]}, "postToPre": {"relu": ["act"]}})
    prints = {"captured": ("fx", captured), "forward_code": ("python", code)}
    prints["provenance"] = "provenance", ties
    events = [
        ("ir", {"subgraph": "g", "stage": stage, "dialect": dialect, "text": text})
        for stage, (dialect, text) in prints.items()
    ]
    write(project, "old", events)
    with opened(browser, page_of(project), "#subgraph/g/captured/forward_code") as report:
        report.click(".line:has-text('relu')")
        assert report.texts(".related .gutter") == ["1", "3"]


def test_timings_sort_by_value_and_an_empty_setting_is_not_unset(browser, project):
    times = {"a": 0.6, "b": 20061, "c": 0.1, "d" * 200: 479}
    compiles = [compiling(function=name, ms=ms) for name, ms in times.items()]
    write(project, "old", [*compiles, ("setting", {"key": "K", "value": ""})])
    write(project, "new", [*compiles, ("setting", {"key": "K", "value": "1"})])
    with opened(browser, page_of(project, "old", "new")) as report:
        assert report.texts(".answer td") == ["K", '""', "1"]
        report.go("#timings").click("th button:text('before')")
        assert report.column("before") == ["0.1", "0.6", "479", "20,061"]
        # The long name does not push the times out of sight.
        assert report.find(".table").evaluate("box => box.scrollWidth - box.clientWidth") == 0


def test_the_totals_fit_one_row_of_a_small_laptop(browser, project):
    write(project, "slow", [compiling(ms=123_456)])
    with opened(browser, page_of(project)) as report:
        report.page.set_viewport_size({"width": 1024, "height": 720})
        boxes = [total.bounding_box() for total in report.find(".totals > div").all()]
        assert [box["y"] for box in boxes] == [boxes[0]["y"]] * 6


def test_runs_without_a_compile(browser, project):
    write(project, "a", [])
    write(project, "b", [])
    with opened(browser, page_of(project)) as report:
        assert "Nothing was compiled." in report.each_view()
    with opened(browser, page_of(project, "a", "b")) as report:
        assert "No difference" in report.each_view()


@pytest.mark.parametrize(
    ("log_path", "expected"),
    [
        ("paddle/regressed.mixed.txt.gz", "pd_op.matmul"),
        ("paddle/shapes.log1.txt.gz", "not logged"),
        ("paddle/dumps/whole", "GradNodeAccumulation"),
        ("mindspore/regressed", "PrimFunc_"),
        ("torch/inductor_hit.trace.zst", "async_compile"),
        ("torch/failure.trace.zst", "Failed compiles"),
        ("torch/ranks", "Rank 1, against rank 0"),
    ],
)
def test_imported_logs(browser, tmp_path, log_path, expected):
    project = imported(tmp_path, FIXTURES / log_path)
    with opened(browser, page_of(project)) as report:
        assert expected in report.each_view()


def test_the_diff_of_imported_logs(browser, tmp_path):
    for name in ("baseline", "regressed"):
        project = imported(tmp_path, FIXTURES / "torch" / f"{name}.trace.zst", name=name)
    with opened(browser, page_of(project, "baseline", "regressed")) as report:
        assert report.texts(".finding h3")[0].startswith("New graph break")
        assert "truediv" in report.each_view()
