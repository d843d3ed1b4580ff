"""Makes, runs and frees functions that differ only in their names. Each has a caller of its own.

reuse.py COUNT MS [LONGER_MS] prints the address of each one's code. With LONGER_MS, every tenth runs
that long, and the recorder, its parent, is stopped during the five before it.
"""

import gc
import os
import signal
import sys
import time

count, usual_ms, longer_ms = int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[-1])


def spin():
    left = seconds
    while left > 0:
        start = time.process_time()
        for _ in range(1000):
            pass
        left -= min(time.process_time() - start, 0.001)


def define(source, name):
    scope = {"spin": spin}
    exec(source, scope)
    return scope.pop(name)


callers = [define(f"def caller_{n}(f): f()", f"caller_{n}") for n in range(100, 100 + count)]
for n, caller in enumerate(callers, 100):
    seconds = (longer_ms if n % 10 == 9 else usual_ms) / 1000
    brief = define(f"def brief_{n}(): spin()", f"brief_{n}")
    print(id(brief.__code__))
    if longer_ms != usual_ms and n % 5 == 4:
        os.kill(os.getppid(), signal.SIGSTOP if n % 10 == 4 else signal.SIGCONT)
    caller(brief)
    del brief
    # Without the GIL, only the collector frees code.
    if "t" in sys.abiflags:
        gc.collect()
