"""What needs no browser."""

from sotlog.analysis.drawing import pictures
from tests.diff.runs import compiling, graph, graph_break, write


def test_it_writes_one_file_of_the_latest_run(project):
    write(project, "a", [compiling(graph("one"))])
    write(project, "b", [compiling(graph("two"), graph_break("x.item()", line=3))])
    done = project.cli("report")
    assert (done.stdout, done.stderr[:24]) == ("", "Wrote sotlog-report.html")
    assert "Graph break in f, m.py:3" in (project.folder / "sotlog-report.html").read_text("utf-8")
    assert "New graph break" in project.cli("report", "a", "b", "-o", "/dev/stdout").stdout


def test_an_error_leaves_the_earlier_file(project):
    write(project, "a", [compiling(graph("one"))])
    project.write("earlier", "page.html")
    for words, message in (
        (["b"], "no run 'b'"),
        (["a", "--rank", "3"], "no rank 3"),
        (["a", "a", "--rank", "0"], "takes no rank"),
    ):
        assert message in project.cli("report", *words, "-o", "page.html", status=2).stderr
    assert "no folder" in project.cli("report", "-o", "missing/page.html", status=2).stderr
    assert sorted(path.name for path in project.folder.iterdir()) == [".sotlog", "page.html"]
    assert (project.folder / "page.html").read_text() == "earlier"


def test_a_slow_layout_is_given_up_and_the_earlier_ones_kept():
    edges = "".join(f"n{a} -> n{b};" for a in range(400) for b in range(a % 7, a, 5))
    (picture,) = pictures(["digraph { first }", f"digraph {{ {edges} }}"], "svg", seconds=5)
    assert b">first<" in picture
