#!/usr/bin/python3
"""How much `--off-cpu`, with its wakers, slows two processes that switch 100,000 times a second."""

import os
import re
import shutil
from functools import partial

from side_by_side import QUICK, interleave, main, output, show, show_ratio

SWITCH_US = 10
TRIPS = 50_000 if QUICK else 150_000
CPU = max(os.sched_getaffinity(0))
# It needs tracefs, which is mounted for it alone.
BPFTRACE = ("unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; exec \"$@\"' - "
            f"bpftrace -q {os.environ['SRC']}/bench/wakers.bt -c '{{}}'")


def us_per_switch(rounds: int, tool: str = "{}") -> float:
    pingpong = f"{shutil.which('taskset')} -c {CPU} waits pingpong {TRIPS} {rounds}"
    return int(re.findall(r"(?m)^\d+$", output(tool.format(pingpong)))[0]) / TRIPS / 2


def rounds_for_the_rate():
    bare, padded = us_per_switch(0), us_per_switch(10_000)
    return max(0, int(10_000 * (SWITCH_US - bare) / (padded - bare)))


def measure():
    rounds = rounds_for_the_rate()
    tools = {"alone": "{}", "erecord": "erecord -q -- {}", "--off-cpu": "erecord -q --off-cpu -- {}",
             "--no-wakers": "erecord -q --off-cpu --no-wakers -- {}"}
    if shutil.which("bpftrace"):
        tools["bpftrace"] = BPFTRACE
    else:
        print("SKIPPED: bpftrace is not installed")
    times = interleave({name: partial(us_per_switch, rounds, tool)
                        for name, tool in tools.items()}, repeats=11)
    print("Time per switch of a pipe ping-pong")
    for name, values in times.items():
        show(f"  {name}", values, "us")
    show_ratio("  --off-cpu / alone", times["--off-cpu"], times["alone"], at_most=1.1)
    for name in list(tools)[3:]:
        show_ratio(f"  {name} / alone", times[name], times["alone"])


main(measure)
