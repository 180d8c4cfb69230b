"""Runs a workload's training step. Argument: the number of steps, or "serve" and a descriptor.

Serving, it runs as many steps as each line of stdin says, and writes their times to the descriptor.
The line "forget" makes the next step compile again.
"""

import json
import sys
import time


def _timed(step):
    started = time.perf_counter()
    step()
    return (time.perf_counter() - started) * 1e3


def serve(step, forget):
    if sys.argv[1] != "serve":
        for _ in range(int(sys.argv[1])):
            step()
        return
    with open(int(sys.argv[2]), "w") as answers:
        for line in sys.stdin:
            if line.startswith("forget"):
                forget()
                continue
            print(json.dumps([_timed(step) for _ in range(int(line))]), file=answers, flush=True)
