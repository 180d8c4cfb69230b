"""The pages of real runs of each framework, in a browser."""

import pytest

from tests.frameworks.portable import vocabulary
from tests.report.browser import chromium, opened

SCRIPT = """
    from fw import *
    import sotlog
    @jit
    def step(x):
        x = exp(x * x)
        x = x / {scale}
        return relu(tanh(x))
    for n in range(3):
        sotlog.step(n)
        sotlog.get_logger().info("step done", total=float(step(batch(2, 3, seed=n)).sum()))
"""
KERNELS = """
    import torch
    @torch.compile
    def step(x, w):
        h = x @ w
        h = h.sigmoid() * 2
        g = h @ w
        return g.cos()
    step(torch.ones(4, 4), torch.ones(4, 4, requires_grad=True)).sum().backward()
"""


@pytest.mark.parametrize(
    "framework",
    [
        pytest.param("paddle", marks=pytest.mark.browser),
        pytest.param("torch", marks=pytest.mark.torch),
        pytest.param("mindspore", marks=pytest.mark.mindspore),
    ],
)
def test_both_pages(project, framework):
    project.write(vocabulary(framework), "fw.py")
    project.record(SCRIPT.format(scale="x.max()"), SOTLOG_RUN="a")
    project.record(SCRIPT.format(scale="max(float(x.max()), 1.0)"), SOTLOG_RUN="b")
    project.cli("report", "b", "-o", "run.html")
    project.cli("report", "a", "b", "-o", "diff.html")
    with chromium() as browser:
        with opened(browser, project.folder / "run.html") as report:
            assert report.texts(".finding h3")[0] == "Graph break in step, train.py:6"
            assert "step done  total=" in report.each_view()
            assert "float(x.max())" in report.go("#source").texts(".line.graph_break")[0]
            assert "step 0" in report.go("#timeline").texts(".bartext")
            first = project.column("SELECT name FROM subgraphs ORDER BY seq", "b")[0]
            report.go(f"#subgraph/{first.replace('/', '%2F')}/drawing:captured/captured")
            assert "exp" in report.click(".node.op:has-text('exp')").texts(".related")[0].lower()
        with opened(browser, project.folder / "diff.html") as report:
            report.click("text=Show the IR side by side")
            assert len(report.texts(".pair > .piece:last-child")) == 2
            assert "float(" in report.each_view()


@pytest.mark.torch
@pytest.mark.parametrize("provenance", ["0", "1"])
def test_ops_lead_to_inductors_code(project, provenance):
    cache = project.folder / "cache"
    project.record(KERNELS, INDUCTOR_PROVENANCE=provenance, TORCHINDUCTOR_CACHE_DIR=cache)
    project.cli("report", "-o", "run.html")
    with chromium() as browser, opened(browser, project.folder / "run.html") as report:

        def marked(left, right, text):
            report.go(f"#subgraph/0%2F0/{left}/{right}")
            report.click(f".pane >> nth=0 >> .line:has-text('{text}')")
            return [line.strip() for line in report.texts(".related .text")]

        code = marked("captured", "forward_code", "g = matmul")
        (call,) = (line for line in code if not line.startswith("#"))
        assert call.startswith("extern_kernels.mm(buf1")
        assert marked("forward_code", "source", call) == ["g = h @ w"]
        kernel = "\n".join(marked("captured", "forward_code", "= cos("))
        # On the CPU, only its provenance says what a fused kernel computes.
        assert (".cos()" in kernel, "exp" in kernel) == (provenance == "1", False)
        (call,) = marked("backward_after_passes", "backward_code", "mm_3 = ")[-1:]
        assert call.startswith("extern_kernels.mm(buf0, permute_1")
        assert marked("backward_code", "source", call) == ["g = h @ w"]
