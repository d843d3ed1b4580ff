"""drift.py ERAS MS: callers, lines and depth change at random under one leaf.

The leaf's caller is named for a checksum of the steps before it. Each era has steps of its own,
which take the place of the last one's, on other lines.
"""

import random
import sys
import time

STEP = """
def step_{era}_{kind}(path, at, steps):
    if at == len(path): return SUMS[checksum(path)]()
    if path[at] & 2: return steps[path[at] & 1](path, at + 1, steps)
    return steps[path[at] & 1](path, at + 1, steps)
"""


def spin():
    for _ in range(5000):
        pass


def checksum(path):
    total = 0
    for turn in path:
        total = (total * 5 + turn + 1) % len(SUMS)
    return total


def define(source, name):
    scope = {"spin": spin, "checksum": checksum, "SUMS": SUMS}
    exec(source, scope)
    return scope.pop(name)


SUMS = []
SUMS += [define(f"def sum_{n}(): spin()", f"sum_{n}") for n in range(13)]
eras = range(10, 10 + int(sys.argv[1]))
starts = [define(f"def era_{n}(path, steps): steps[0](path, 0, steps)", f"era_{n}") for n in eras]
path = []
for era, start in zip(eras, starts):
    steps = [define("\n" * (era % 2 * 10) + STEP.format(era=era, kind=kind), f"step_{era}_{kind}")
             for kind in (0, 1)]
    end = time.process_time() + int(sys.argv[2]) / 1000
    while time.process_time() < end:
        path = path[:random.randint(0, 50)] + random.choices(range(4), k=random.randint(0, 12))
        start(path, steps)
    del steps
