#!/usr/bin/python3
"""How much `--off-cpu` slows two processes that switch 100,000 times a second."""

import os
from functools import partial

from side_by_side import QUICK, interleave, main, output, show, show_ratio

SWITCH_US = 10
TRIPS = 50_000 if QUICK else 150_000
CPU = max(os.sched_getaffinity(0))


def us_per_switch(rounds, prefix=""):
    return int(output(f"{prefix} taskset -c {CPU} waits pingpong {TRIPS} {rounds}")) / TRIPS / 2


def rounds_for_the_rate():
    bare, padded = us_per_switch(0), us_per_switch(10_000)
    return max(0, int(10_000 * (SWITCH_US - bare) / (padded - bare)))


def measure():
    rounds = rounds_for_the_rate()
    prefixes = {"alone": "", "erecord": "erecord -q --", "--off-cpu": "erecord -q --off-cpu --"}
    times = interleave({name: partial(us_per_switch, rounds, prefix)
                        for name, prefix in prefixes.items()}, repeats=21)
    print("Time per switch of a pipe ping-pong")
    for name, values in times.items():
        show(f"  {name}", values, "us")
    show_ratio("  --off-cpu / alone", times["--off-cpu"], times["alone"], at_most=1.1)


main(measure)
