"""Forks children that each make a function of their own, at the same address as the others."""

import os
import time


def spin():
    left = 0.1
    while left > 0:
        start = time.process_time()
        for _ in range(1000):
            pass
        left -= min(time.process_time() - start, 0.001)


def in_child(n):
    scope = {"spin": spin}
    exec(f"def job_{n}(): spin()", scope)
    callers[n](scope[f"job_{n}"])
    os._exit(0)


for n in range(4):
    exec(f"def caller_{n}(job): job()")
callers = [globals()[f"caller_{n}"] for n in range(4)]
for n in range(4):
    if os.fork() == 0:
        in_child(n)
    os.wait()
