"""Resident megabytes that recording adds, at ten points of a long run. Argument: events."""

import json
import os
import sys


def resident_mb():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


samples = [resident_mb()]
if count := int(sys.argv[1]):
    import sotlog

    info = sotlog.get_logger("train").info
    for _ in range(10):
        for step in range(count // 10):
            info("step done", step=step, loss=1 / (step + 3), lr=0.001, phase="train")
        samples.append(resident_mb())
print(json.dumps(samples))
