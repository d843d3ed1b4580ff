#!/usr/bin/python3
"""Naming 50,000 random code addresses with inline frames, beside llvm-symbolizer."""

from functools import partial
from pathlib import Path

from side_by_side import SOURCES, WORKLOADS, cost, interleave, main, output, show, show_ratio

FILES = {
    "python3-dbg": "/usr/bin/python3d",
    "libc with libc6-dbg": "/lib/x86_64-linux-gnu/libc.so.6",
    "a C++ program": WORKLOADS / "containers",
    "a Rust program": WORKLOADS / "shop",
}


def cost_on_addresses(command):
    return cost(f"sh -c 'exec {command} <addresses'")


def measure():
    for name, file in FILES.items():
        Path("addresses").write_text(output(f"{SOURCES}/../symbols/against_llvm.py --addresses {file}"))
        # Neither keeps a cache. Both print plain text, which is llvm-symbolizer's faster form.
        costs = interleave({
            "ereport symbolize": partial(cost_on_addresses, f"ereport symbolize -e {file}"),
            "llvm-symbolizer": partial(cost_on_addresses, f"llvm-symbolizer-19 -e {file}"),
        }, repeats=7)
        print(f"50,000 addresses of {name}")
        for what, unit, field, at_most in (("wall time", "s", "wall_s", 0.4),
                                           ("memory", "MiB", "peak_rss_mib", 1)):
            values = {tool: [getattr(run, field) for run in runs] for tool, runs in costs.items()}
            for tool, each in values.items():
                show(f"  {what} of {tool}", each, unit)
            show_ratio(f"  {what}, ereport / llvm", *values.values(), at_most=at_most)


main(measure)
