#!/usr/bin/python3
"""From a recording to named stacks with inline frames, beside `perf script --inline`."""

import shutil
from functools import partial

from side_by_side import (PERF_RECORD, QUICK, SOURCES, cost, info, interleave, main, output, show,
                          show_ratio)

SPIN_MS = 1000 if QUICK else 5000
PERF_SCRIPT = "perf script --inline -i perf.data"
WORKLOADS = {
    "python3": f"/usr/bin/python3 {SOURCES}/mixed.py {SPIN_MS}",
    "a program with DWARF": f"recursion tree {SPIN_MS}",
}


def seconds_with_no_cache(command):
    shutil.rmtree("cache", ignore_errors=True)
    return cost(command).wall_s


def measure():
    for name, workload in WORKLOADS.items():
        output(f"erecord -F 999 -- {workload}")
        output(f"{PERF_RECORD} -F 999 --call-graph dwarf -- {workload}")
        times = interleave({
            "ereport pprof": partial(seconds_with_no_cache, "ereport pprof -o profile.pb.gz"),
            "perf script --inline": partial(seconds_with_no_cache, PERF_SCRIPT),
        }, repeats=5)
        print(f"Naming {info()['samples']} samples of {name}")
        for reader, values in times.items():
            show(f"  {reader}", values, "s")
        show_ratio("  ereport / perf", *times.values(), at_most=0.15)


main(measure)
