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
# Each sample of this one has a new stack, and a table's memory follows those.
GROWING = "a program with DWARF"
# The last is the fastest way to have perf unwind every stack.
READERS = {
    "ereport": "ereport perf.data",
    "perf report": "perf report --stdio -i perf.data",
    "perf report --no-inline -g none": "perf report --stdio --no-inline -g none -i perf.data",
}


def compare(name: str, spin_ms: int, readers: list[str]) -> tuple[float, float]:
    """Returns the memory of the import alone, and that of the table."""
    output(f"{PERF_RECORD} -F 4000 --call-graph dwarf -- {WORKLOADS[name].format(spin_ms)}")
    size = os.path.getsize("perf.data")
    Path("profile.ecap").unlink(missing_ok=True)
    imported = cost("ereport import perf.data -o profile.ecap")
    costs = interleave({reader: partial(cost, READERS[reader]) for reader in readers}, repeats=3)
    print(f"{info()['samples']} samples of {name}, {size / 2**20:.0f} MiB")
    for reader, runs in costs.items():
        show(f"  {reader}", (run.wall_s for run in runs), "s")
        show("    memory", (run.peak_rss_mib for run in runs), "MiB")
        if reader != "ereport":
            show_ratio("    ereport over that", [run.wall_s for run in costs["ereport"]],
                       [run.wall_s for run in runs], 0.2 if reader == "perf report" else None)
    show("  perf.data over the capture", [size / os.path.getsize("profile.ecap")], "x")
    return imported.peak_rss_mib, costs["ereport"][0].peak_rss_mib


def measure() -> None:
    os.environ["HOME"] = os.getcwd()
    for name in WORKLOADS:
        small = compare(name, SPIN_MS, list(READERS))
        large = compare(name, 4 * SPIN_MS, [reader for reader in READERS if reader != "perf report"])
        print("Memory for four times the file")
        show("  the import", [large[0] / small[0]], "x", at_most=1.25)
        show("  the table", [large[1] / small[1]], "x", at_most=None if name == GROWING else 1.25)


main(measure)
