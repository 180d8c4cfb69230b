"""One store in which every shipped query has an answer."""

import shutil

import pytest

import sotlog
from tests.harness import ROOT, Project
from tests.queries.conftest import emit_small_run

# Each is a trap for some function: Unicode, line ends, separators, numbers in text.
TEXTS = [
    *("", " ", "loss 0.5 at step 12", "a,b,,c", "Straße İΣ é😀", "two\nlines\n", "\u00a0 pad\t "),
    *("100%_\\x", "it's {x} ${y}", "2.5", "1f", "1_000", " 7 ", "true", "énan\r\x0b[a]&", None),
]
NUMBERS = [
    0.0,
    0.5,
    1.005,
    2.5,
    -2.5,
    3.5,
    1e-5,
    1.2e-4,
    12345678.9,
    1e16,
    1.5e300,
    -7.0,
    4e-12,
    None,
]
FIELDS = [
    {"loss": 0.5, "n": 3, "tag": "a", "a.b": 1},
    {"loss": 1e-7, "n": -12, "tag": '1.5 "q" \\', "deep": {"z": [1e-5, None, "é"], "a": 1.0}},
    {"loss": 12345678.5, "tag": None, "ok": True},
    {"loss": float("nan"), "deep": {"z": []}},
    None,
]


def _emit_edge_cases():
    for index, text in enumerate(TEXTS):
        sotlog.step(index - 3)
        sotlog.emit(
            "log",
            level="info",
            message=text,
            fields=FIELDS[index % len(FIELDS)],
            line=index % 4 or None,
        )
    for index, number in enumerate(NUMBERS):
        sotlog.emit("span", name="abc"[index % 3], category="user", duration_ms=number)
    sotlog.emit("symbol", change="created", expression="s0", source="x")
    sotlog.emit("function_state", name="f", state="compiled", calls=2)
    sotlog.emit("never_heard_of", x=1)
    sotlog.emit(
        "source", function="fine", file="model.py", line=1, text="def fine(): ...", hash="h"
    )


def build(folder):
    """Real recordings of Paddle, one killed and still a journal, an import, and made-up runs."""
    project = Project(folder)
    shutil.copytree(ROOT / "tests/formats/v1", project.store)
    with pytest.MonkeyPatch.context() as patch:
        for rank in range(3):
            patch.setenv("RANK", str(rank))
            sotlog.configure(enabled=True, dir=project.store, run="ranks", run_id="ranks-id")
            emit_small_run()
            if rank == 2:
                sotlog.emit("graph_break", function="odd", file="odd.py", line=1, reason="Odd.")
            sotlog.configure()
    for name, emit in (("edges", _emit_edge_cases), ("small", emit_small_run)):
        sotlog.configure(enabled=True, dir=project.store, run=name)
        emit()
        sotlog.configure()
    return project
