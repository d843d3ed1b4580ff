"""Runs short-lived functions, each first on one CPU and then on another, in both directions."""

import os
import time

CPUS = sorted(os.sched_getaffinity(0))[:2]


def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def hop():
    spin(0.003)
    CPUS.reverse()
    os.sched_setaffinity(0, CPUS[:1])
    spin(0.003)


os.sched_setaffinity(0, CPUS[:1])
spin(0.3)
for number in range(80):
    exec(f"def brief_{number}(): hop()\nbrief_{number}()\ndel brief_{number}")
