"""Makes, runs and frees functions that differ only in their names. Each has a caller of its own."""

import sys
import time

count, seconds = int(sys.argv[1]), int(sys.argv[2]) / 1000


def spin():
    end = time.process_time() + seconds
    while time.process_time() < end:
        for _ in range(1000):
            pass


def define(source, name):
    scope = {"spin": spin}
    exec(source, scope)
    return scope.pop(name)


callers = [define(f"def caller_{n}(f): f()", f"caller_{n}") for n in range(100, 100 + count)]
for n, caller in enumerate(callers, 100):
    caller(define(f"def brief_{n}(): spin()", f"brief_{n}"))
