"""deep.py FRAMES MS spins for that much CPU time under that many frames of `dive`."""

import sys
import time


def spin(end):
    while time.process_time() < end:
        for _ in range(10_000):
            pass


def dive(depth):
    return dive(depth - 1) if depth > 1 else spin(time.process_time() + int(sys.argv[2]) / 1000)


sys.setrecursionlimit(100_000)
dive(int(sys.argv[1]))
