"""Both pages in a browser, on the two examples as Paddle compiles them."""

import pytest

import sotlog
from tests.harness import PADDLE_PYTHON, ROOT, Project
from tests.report.browser import opened

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("demo"))
    training = Project(project.folder, PADDLE_PYTHON)
    for name in ("baseline", "regressed"):
        source = (ROOT / "examples" / name / "train.py").read_text()
        training.record(source, SOTLOG_RUN=name, SOTLOG_COLLECT="ir[passes,shapes],backward")
    project.cli("report", "regressed", "-o", "run.html")
    project.cli("report", "baseline", "regressed", "-o", "diff.html")
    return project


@pytest.fixture
def run(browser, demo):
    with opened(browser, demo.folder / "run.html") as report:
        yield report


@pytest.fixture
def diff(browser, demo):
    with opened(browser, demo.folder / "diff.html") as report:
        yield report


def test_it_opens_with_the_problems_that_show_has(run, demo):
    shown = sotlog.open(demo.store).show("regressed")
    assert run.texts(".finding h3") == ["Graph break in Head.forward, train.py:27"]
    assert run.texts(".finding li") == shown["problems"][0]["effects"]
    assert run.texts(".totals dd")[:5] == ["7", "41", "1", "4", "0"]
    assert run.texts(".excerpt .marked .text")[0].strip() == "scale = h.abs().max().item()"


def test_a_problem_leads_to_its_marked_line(run):
    run.click("text=Show in the source")
    assert run.address == "#line/train.py:27"
    assert "item()" in run.texts(".line:focus")[0]
    assert run.texts(".line:focus ~ .mark .badge") == [
        "break",
        "recompile \N{MULTIPLICATION SIGN} 4",
    ]


def test_the_tree_leads_to_a_subgraph_and_back(run):
    run.go("#tree").click("text=subgraph SIR_1")
    assert run.texts("h1") == ["Subgraphs / SIR_1"]
    run.page.go_back()
    assert run.settle().texts("h1") == ["Compile tree"]


def test_the_timeline_has_each_compile_and_call_and_zooms(run):
    plot = run.go("#timeline").find(".js-plotly-plot").first
    sizes = plot.evaluate("plot => plot.data.map(trace => [trace.name, trace.x.length])")
    assert dict(sizes) == {"compiled call": 10, "compile": 3, "recompile": 4, "graph break": 1}
    width = "plot => plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0]"
    before = plot.evaluate(width)
    run.click("[aria-label='Zoom in']")
    assert plot.evaluate(width) == pytest.approx(before / 2)
    run.click("[aria-label='Show the whole run']")
    plot.locator(".scatterlayer .point").hover(force=True)
    plot.locator(".hovertext").wait_for()
    plot.locator(".scatterlayer .point").click(force=True)
    run.page.wait_for_url("**#line/train.py:27")


@pytest.mark.parametrize(("title", "column"), [("ops", "op_num"), ("calls", "calls")])
def test_subgraphs_sort_as_the_queries_do(run, demo, title, column):
    expected = [str(row[column]) for row in demo.rows(f"top subgraphs by {title}")]
    assert run.go("#subgraphs").click(f"th button:text-is('{title}')").column(title) == expected
    assert run.click(f"th button:text-is('{title}')").column(title) == expected[::-1]


def test_subgraphs_begin_in_order_of_time(run, demo):
    expected = [row["name"] for row in demo.rows("top subgraphs by time")]
    assert run.go("#subgraphs").column("subgraph") == expected


def test_the_ir_is_that_of_the_command_and_tied_to_the_source(run, demo):
    lines = run.go("#subgraph/SIR_1").texts(".pane >> nth=0 >> .text")
    printed = demo.cli("ir", "SIR_1", "--shapes").stdout.replace("  # ", "  ")
    assert lines == printed.splitlines()
    run.click(".line:has-text('pd_op.abs')")
    assert "item()" in run.texts(".related")[0]
    run.click(".line:has-text('self.mix[1]')")
    assert sum("pd_op.gelu" in text for text in run.texts(".related")) == 2


def test_a_node_of_the_drawing_marks_its_op(run):
    run.go("#subgraph/SIR_1/drawing:captured/captured").click(".node:has-text('pd_op.max')")
    (related,) = run.texts(".related")
    assert "= pd_op.max(" in related


def test_the_address_keeps_the_panes(browser, run, demo):
    run.go("#subgraph/SIR_0").find("select").last.select_option("backward_after_passes")
    with opened(browser, demo.folder / "run.html", run.address) as again:
        assert "pd_op.matmul_grad" in again.texts(".pane >> nth=1")[0]
    assert "no subgraph of that name" in run.go("#subgraph/SIR_99").texts(".empty")[0]
    assert run.go("#%zz").texts("h1") == ["regressed"]


def test_the_backward_graph_is_drawn(run, demo):
    names = demo.column("SELECT name FROM grad_nodes", "regressed")
    assert sorted(run.go("#backward").texts(".node text:first-of-type")) == sorted(names)
    run.click(".chips a")
    assert any("matmul_grad" in text for text in run.texts(".node"))


def test_it_works_by_keyboard(run, demo):
    run.press("7", "/", *"shape")
    found = "SELECT expression FROM guards WHERE expression ILIKE '%shape%'"
    assert sorted(run.column("expression")) == sorted(demo.column(found, "regressed")) != []
    run.press("Escape", "5", "/", *"SIR_0", *["Tab"] * 10, "Enter")
    assert run.address == "#subgraph/SIR_0"
    run.press("Tab", "Tab", "Tab", "Tab", "ArrowDown", "ArrowDown")
    assert run.texts(".selected .gutter") == ["2"]


def test_light_and_dark(browser, demo):
    def is_dark(report):
        colour = report.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    with opened(browser, demo.folder / "diff.html", "#ops", color_scheme="dark") as report:
        bar = "plot => plot.data[1].marker.color"
        before = report.find(".js-plotly-plot").first.evaluate(bar)
        assert is_dark(report)
        report.page.click("#theme")
        assert not is_dark(report)
        assert report.find(".js-plotly-plot").first.evaluate(bar) != before


def test_the_diff_opens_with_its_findings(diff, demo):
    (finding,) = sotlog.open(demo.store).diff("baseline", "regressed")["findings"]
    assert diff.texts(".finding h3") == ["New graph break in Head.forward, train.py:27"]
    assert diff.texts(".finding li") == finding["effects"]
    assert diff.texts(".totals dd") == ["2 → 7", "41", "0 → 1", "0 → 4", "0"]


def test_the_pieces_stand_beside_the_whole(diff):
    diff.click("text=Show the IR side by side")
    assert diff.texts(".pair > .piece:last-child") == ["SIR_1", "SIR_2"]
    assert diff.texts(".removed .op") == ["pd_op.share_data_", "pd_op.divide"]
    assert diff.texts(".added .op") == ["pd_op.full", "pd_op.scale"]
    assert "item()" in diff.go("#edits").texts(".added")[0]


def test_the_charts_have_the_numbers_of_the_queries(diff, demo):
    def bars(address, index):
        plot = diff.go(address).find(".js-plotly-plot").nth(index)
        read = "plot => [plot.layout.yaxis.ticktext, plot.data[0].x, plot.data[1].x]"
        return {name.strip(): pair for name, *pair in zip(*plot.evaluate(read), strict=True)}

    uses = {row["op"]: row["uses"] for row in demo.rows("ops by type", "regressed")}
    assert {op: new for op, (_, new) in bars("#ops", 0).items() if new} == uses
    timings = sotlog.open(demo.store).diff("baseline", "regressed")["timings"]
    expected = {t["function"]: [t["a"], t["b"]] for t in timings if t["name"] == "compile_ms"}
    assert bars("#timings", 0) == expected


def test_every_view_fits_a_laptop_and_has_no_dead_link(run, diff):
    assert "pd_op.matmul_grad" in run.each_view()
    assert "Backbone.forward" in diff.each_view()
