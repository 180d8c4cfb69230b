"""Records a made-up training run of any size, with every table that a named query reads.

Arguments: functions, steps, `original` or `edited`, and a seed. A step has ten events. The edit
moves every line, swaps an op in each tenth function and breaks each fiftieth.
"""

import math
import random
import sys
import time

import sotlog
from sotlog.recording.recorder import recorder
from sotlog.recording.session import position

FUNCTIONS, STEPS, SEED = int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[4])
IS_EDITED = sys.argv[3] == "edited"
OPS = ("tanh", "exp", "sin", "cos", "relu", "sqrt", "abs", "log", "gelu", "softmax", "erf", "silu")
DATASETS = ("web", "books", "code", "papers", "forums")
SUBGRAPHS_PER_STEP = 4


def program(ops, tensor):
    lines = [f'(%0) = "pd_op.data" () {{name:"x"}} : () -> {tensor}']
    lines += [
        f'(%{n + 1}) = "pd_op.{op}" (%{n}) {{}} : ({tensor}) -> {tensor}'
        for n, op in enumerate(ops)
    ]
    return "\n".join(["{", *lines, "}"])


def emit_subgraph(name, ops, tensor, place, first_line, compile_id):
    sotlog.emit("subgraph", name=name, op_num=len(ops), compile_id=compile_id, **place)
    sotlog.emit(
        "ir",
        subgraph=name,
        stage="captured",
        dialect="pir",
        text=program(ops, tensor),
        op_files=[None, *[place["file"]] * len(ops)],
        op_lines=[None, *range(first_line, first_line + len(ops))],
    )
    if compile_id % 20 == 0:
        for stage, left in (("before", ops), ("after", ops[::2])):
            text = program(left, tensor)
            sotlog.emit(
                "ir", subgraph=name, stage=f"forward_{stage}_passes", dialect="pir", text=text
            )


def emit_compile(number, compile_id, batch):
    choice = random.Random(f"{SEED} {number}")
    ops = choice.choices(OPS, k=choice.randint(11, 29))
    tensor = f"tensor<{batch}x{8 * choice.randint(1, 64)}xf32>"
    if IS_EDITED and number % 10 == 0:
        ops[7] = "sigmoid"
    line = 1 + 40 * (number % 50) + 3 * IS_EDITED
    function = f"layer_{number}"
    place = {"function": function, "file": f"m{number // 50}.py", "line": line}
    own = {"function": function, "compile_id": compile_id}
    position.set((compile_id, 0))
    sotlog.emit("compile", compile_id=compile_id, **place)
    if compile_id != number:
        change = {"subject": "x.shape[0]", "expected": "4", "actual": "6"}
        sotlog.emit("recompile", cause="shape", **change, **place | own)
    text = f"def {function}(x):\n" + "".join(f"    x = {op}(x)\n" for op in ops)
    sotlog.emit("source", text=text, **place)
    sotlog.emit("guard_set", expressions=f"x.shape[0] == {batch}\ntype(x) is Tensor", **own)
    sotlog.emit("inline", callee=ops[0], depth=1, inlined=number % 40 != 3, **place | own)
    sotlog.emit("cache_lookup", hit=number % 3 > 0, key=f"{choice.getrandbits(64):x}", **own)
    if number % 200 == 4:
        sotlog.emit("fallback", category="unsupported_code", reason="a generator", **place | own)
    if number % 50 == 2 or (IS_EDITED and number % 50 == 1):
        site = place | {"line": line + 10, "category": "host_read", "source_line": "x.item()"}
        sotlog.emit("graph_break", reason="reads a tensor's value", **site | own)
        emit_subgraph(f"g{compile_id}b", ops[10:], tensor, place, line + 11, compile_id)
        ops = ops[:10]
    emit_subgraph(f"g{compile_id}", ops, tensor, place, line + 1, compile_id)
    took = choice.lognormvariate(4, 0.5)
    sotlog.emit("phase", name="tracing", duration_ms=took / 2, compile_id=compile_id)
    sotlog.emit("compile_end", compile_id=compile_id, status="compiled", duration_ms=took)
    sotlog.emit("span", name=function, category="call", duration_ms=took + 1)


def timed_events(step, noise):
    """As an adapter writes them, which is far quicker than `emit`."""
    names = [f"g{(step * SUBGRAPHS_PER_STEP + n) % FUNCTIONS}" for n in range(SUBGRAPHS_PER_STEP)]
    for index, name in enumerate(names):
        took = round(noise.lognormvariate(0, 0.3), 6)
        fields = {"subgraph": name, "duration_ms": took, "inputs_from": names[:index][-1:]}
        yield time.time_ns(), 1, "subgraph_call", fields
    for name, category in (("layer_0", "call"), ("optimizer", "user")):
        took = round(noise.lognormvariate(1.5, 0.1), 6)
        yield time.time_ns(), 0, "span", {"name": name, "category": category, "duration_ms": took}


def train(first_call):
    log, noise = sotlog.get_logger("train"), random.Random(SEED)
    for step in range(STEPS):
        sotlog.step(step)
        position.set((first_call + step, 0))
        recorder.current.plain_events(list(timed_events(step, noise)))
        position.set((None, 0))
        dataset = DATASETS[step % len(DATASETS)]
        log.debug(f"read shard {noise.randrange(4096):05} of {dataset}", rows=noise.randrange(512))
        log.debug(
            "batch ready", dataset=dataset, tokens=noise.randrange(4096), padded=step % 7 == 0
        )
        loss = math.nan if step == STEPS - 2 else 1 / (1 + step / 1000) + noise.random() / 10
        log.info("step done", loss=loss, lr=0.001, phase="train")
        if step % 1000 == 999:
            log.warning(f"worker {noise.randrange(8)} was slow", waited_s=noise.random())
        elif step % 100 == 99:
            sotlog.emit("gradient", parameter="weight", norm=loss, nan_count=0, inf_count=0)
        else:
            log.debug("memory", device=step % 8, used_mb=noise.randrange(30_000, 31_000))


recompiled = range(0, FUNCTIONS, 25)
for number in range(FUNCTIONS):
    emit_compile(number, number, 4)
for compile_id, number in enumerate(recompiled, FUNCTIONS):
    emit_compile(number, compile_id, -1)
train(FUNCTIONS + len(recompiled))
