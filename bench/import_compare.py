#!/usr/bin/python3
"""From a perf.data with stack copies to a table, beside `perf report`."""

import os
from functools import partial
from pathlib import Path

from side_by_side import (PERF_RECORD, QUICK, SOURCES, cost, info, interleave, main, output, show,
                          show_ratio)

SPIN_MS = 1000 if QUICK else 5000
WORKLOADS = {
    "python3": f"/usr/bin/python3 {SOURCES}/mixed.py {{}}",
    "a program with DWARF": "recursion tree {}",
}
# The first is the fastest way to have perf unwind each stack and print the same two columns.
PERF_REPORTS = {
    "perf report --no-inline -g none": "perf report --stdio --no-inline -g none -i perf.data",
    "perf report": "perf report --stdio -i perf.data",
}


def record(workload: str) -> int:
    output(f"{PERF_RECORD} -F 4000 --call-graph dwarf -- {workload}")
    return os.path.getsize("perf.data")


def measure() -> None:
    os.environ["HOME"] = os.getcwd()
    for name, workload in WORKLOADS.items():
        size = record(workload.format(SPIN_MS))
        Path("profile.ecap").unlink(missing_ok=True)
        output("ereport import perf.data -o profile.ecap")
        commands = {"ereport": "ereport perf.data", **PERF_REPORTS}
        costs = interleave({reader: partial(cost, line) for reader, line in commands.items()}, 3)
        print(f"{info()['samples']} samples of {name}, {size / 2**20:.0f} MiB")
        for reader, runs in costs.items():
            show(f"  {reader}", (run.wall_s for run in runs), "s")
            show("    memory", (run.peak_rss_mib for run in runs), "MiB")
        for reader in PERF_REPORTS:
            show_ratio(f"  ereport / {reader}", [run.wall_s for run in costs["ereport"]],
                       [run.wall_s for run in costs[reader]], at_most=0.2)
        show("  perf.data / the capture", [size / os.path.getsize("profile.ecap")], "x")

        imports = [cost("ereport import perf.data").peak_rss_mib]
        larger = record(workload.format(4 * SPIN_MS))
        imports.append(cost("ereport import perf.data").peak_rss_mib)
        show("  memory of the import", imports[:1], "MiB")
        show(f"    for {larger / size:.1f}x the file", [imports[1] / imports[0]], "x", at_most=1.25)
        show("    and of the table", [cost("ereport perf.data").peak_rss_mib /
                                      costs["ereport"][0].peak_rss_mib], "x", at_most=1.25)


main(measure)
