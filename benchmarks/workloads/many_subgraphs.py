"""Emits a run of many functions. Arguments: their number, `original` or `edited`, and log calls.

The edit moves every line, swaps an op in each tenth function and breaks each fiftieth.
"""

import random
import sys

import sotlog
from sotlog.recording.session import position

OPS = ("tanh", "exp", "sin", "cos", "relu", "sqrt", "abs", "log")
TYPE = "tensor<4x8xf32>"
count, is_edited = int(sys.argv[1]), sys.argv[2] == "edited"
log_calls = int(sys.argv[3]) if sys.argv[3:] else 0


def emit_subgraph(name, ops, place, first_line, compile_id):
    lines = [f'(%0) = "pd_op.data" () {{name:"x"}} : () -> {TYPE}']
    lines += [
        f'(%{n + 1}) = "pd_op.{op}" (%{n}) {{}} : ({TYPE}) -> {TYPE}' for n, op in enumerate(ops)
    ]
    sotlog.emit("subgraph", name=name, op_num=len(ops), compile_id=compile_id, **place)
    sotlog.emit(
        "ir",
        subgraph=name,
        stage="captured",
        dialect="pir",
        text="\n".join(["{", *lines, "}"]),
        op_files=[None, *[place["file"]] * len(ops)],
        op_lines=[None, *range(first_line, first_line + len(ops))],
    )


for number in range(count):
    ops = random.Random(number).choices(OPS, k=20)
    if is_edited and number % 10 == 0:
        ops[7] = "sigmoid"
    line = 1 + 30 * (number % 50) + 3 * is_edited
    place = {"function": f"layer_{number}", "file": f"m{number // 50}.py", "line": line}
    text = f"def layer_{number}(x):\n" + "".join(f"    x = {op}(x)\n" for op in ops)
    position.set((number, 0))
    sotlog.emit("compile", compile_id=number, status="compiled", duration_ms=50, **place)
    sotlog.emit("source", text=text, hash=str(number), **place)
    if is_edited and number % 50 == 1:
        site = place | {"line": line + 10, "category": "host_read", "source_line": "x.item()"}
        sotlog.emit("graph_break", compile_id=number, **site)
        emit_subgraph(f"g{number}b", ops[10:], place, line + 11, number)
        ops = ops[:10]
    emit_subgraph(f"g{number}", ops, place, line + 1, number)
    sotlog.emit("span", name=place["function"], category="call", duration_ms=1)

position.set((None, 0))
log, noise = sotlog.get_logger("train"), random.Random(0)
for number in range(log_calls):
    if number % 10 == 0:
        sotlog.step(number // 10)
    write = log.warning if number % 1000 == 999 else log.info
    write(f"{OPS[number % 8]} done", loss=noise.random(), tokens=noise.randrange(4096))
