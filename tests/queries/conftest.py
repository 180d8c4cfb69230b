import pytest

import sotlog
from sotlog.recording.session import position
from tests.harness import Project

PIR = """{
    (%0) = "pd_op.data" () {name:"x"} : () -> tensor<4xf32>
    (%1) = "pd_op.tanh" (%0) {} : (tensor<4xf32>) -> tensor<4xf32>
    (%2) = "pd_op.OP" (%1) {} : (tensor<4xf32>) -> tensor<-1x4xf32>
}"""


def emit_small_run():
    """Chosen so that each ordering and grouping gives a different answer."""
    emit = sotlog.emit
    encode = {"function": "encode", "file": "model.py"}
    head = {"function": "head", "file": "model.py"}
    emit("compile", compile_id=0, **encode, line=3, status="compiled", duration_ms=100)
    emit("compile", compile_id=1, **head, line=20, status="compiled", duration_ms=80)
    emit("compile", compile_id=2, **head, line=22, status="compiled", duration_ms=30)
    emit("compile", compile_id=3, **head, line=22, status="failed", duration_ms=5, error="Boom")
    emit("compile", compile_id=4, function="loss", file="loss.py", line=1)
    for number, (place, op_num, op) in enumerate(
        [(encode, 30, "exp"), (head, 12, "tanh"), (head, 12, "tanh")]
    ):
        emit("subgraph", compile_id=number, name=f"g{number}", **place, op_num=op_num)
        emit(
            "ir",
            subgraph=f"g{number}",
            stage="captured",
            dialect="pir",
            text=PIR.replace("OP", op),
            op_files=[None, "model.py", "model.py"],
            op_lines=[None, 4, 4 + number],
        )
    for call, (name, graphs) in enumerate(
        [("encode", {"g0": 4}), ("head", {"g1": 1, "g2": 9}), ("head", {"g1": 2})]
    ):
        position.set((call, 0))
        for graph, duration_ms in graphs.items():
            emit(
                "subgraph_call",
                subgraph=graph,
                duration_ms=duration_ms,
                inputs_from=["g0"] * (graph == "g1"),
            )
        emit("span", name=name, category="call", duration_ms=sum(graphs.values()) + 1)
    position.set((None, 0))
    read = {"category": "host_read", "reason": "Reads a value."}
    emit("graph_break", **encode, line=5, source_line="n = x.item()", **read)
    emit("graph_break", **head, line=21, source_line="s = h.item()", **read)
    emit(
        "graph_break", **head, line=21, source_line="s = h.item()", category="other", reason="Odd."
    )
    emit("recompile", compile_id=2, **head, cause="value", subject="s", expected="1", actual="2")
    emit("recompile", compile_id=3, **head, cause="shape", guard="len(h) == 2")
    for op_num in (3, 4, 0):
        emit("fallback", **encode, line=6, category="too_small", reason="Small.", op_num=op_num)
    emit("fallback", **head, line=22, category="cache_full", reason="Full.")
    emit(
        "ir",
        subgraph="g0",
        stage="forward_before_passes",
        dialect="pir",
        text=PIR.replace("OP", "exp"),
    )
    after = PIR.replace("OP", "tanh").replace("\n}", "\n    who knows\n}")
    emit("ir", subgraph="g0", stage="forward_after_passes", dialect="pir", text=after)
    emit("blind_spot", function="skipped", file="model.py", line=40, reason="It has try.")
    for callee, inlined in (("fine", True), ("reads", False), ("reads", False)):
        emit("inline", **head, line=21, callee=callee, inlined=inlined, reason="Reads a value.")
    for compile_id, place, terms in ((0, encode, "a"), (1, head, "a\nb"), (2, head, "c")):
        emit("guard_set", compile_id=compile_id, function=place["function"], expressions=terms)
    emit("guard", compile_id=2, function="head", expression="a", failed=True)
    for compile_id, name, parent, duration_ms in (
        (0, "trace", "all", 30),
        (0, "lower", "all", 60),
        (0, "all", None, 100),
        (1, "trace", "all", 50),
    ):
        emit("phase", compile_id=compile_id, name=name, parent=parent, duration_ms=duration_ms)
    emit("cache_lookup", function="encode", cache="graphs", hit=True, duration_ms=2)
    for _ in range(2):
        emit("cache_lookup", function="head", cache="graphs", hit=False, reason="It is empty.")
    emit("grad_node", graph="b", node=0, name="SqrtGrad", file="loss.py", line=4)
    finite = {"graph": "b", "nan_count": 0, "inf_count": 0}
    emit("gradient", **finite, node=0, name="SqrtGrad", norm=2)
    emit("gradient", **finite, parameter="w", norm=3)
    emit("gradient", graph="b", node=0, name="SqrtGrad", nan_count=0, inf_count=2, is_origin=True)
    emit("gradient", graph="b", parameter="w", nan_count=4, inf_count=0)
    for step, loss in enumerate([0.5, float("nan"), float("inf")]):
        sotlog.step(step)
        emit("log", level="info", message="step", fields={"loss": loss}, file="train.py", line=9)
    emit("log", level="warning", message="slow", file="train.py", line=11)
    emit("log", level="error", message="diverged", file="train.py", line=12)


@pytest.fixture(scope="package")
def recorded(tmp_path_factory):
    """Two runs: `ranks`, of which rank 2 has one more break, and then `small`."""
    project = Project(tmp_path_factory.mktemp("queries"))
    with pytest.MonkeyPatch.context() as patch:
        for rank in range(3):
            patch.setenv("RANK", str(rank))
            sotlog.configure(enabled=True, dir=project.store, run="ranks", run_id="ranks-id")
            emit_small_run()
            if rank == 2:
                sotlog.emit("graph_break", function="odd", file="odd.py", line=1, reason="Odd.")
            sotlog.configure()
    sotlog.configure(enabled=True, dir=project.store, run="small")
    emit_small_run()
    sotlog.configure()
    return project
