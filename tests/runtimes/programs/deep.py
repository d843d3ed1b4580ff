"""deep.py FRAMES MS spins for that much CPU time under that many frames of `dive`."""

import sys
import time


def spin(seconds):
    while seconds > 0:
        start = time.process_time()
        for _ in range(10_000):
            pass
        seconds -= min(time.process_time() - start, 0.004)


def dive(depth):
    return dive(depth - 1) if depth > 1 else spin(int(sys.argv[2]) / 1000)


sys.setrecursionlimit(100_000)
dive(int(sys.argv[1]))
