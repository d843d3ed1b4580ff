#!/usr/bin/python3
"""Whether `--unwind auto` picks the cheaper way, for each kind of program at a low and a high rate."""

import statistics
import time
from functools import partial

from side_by_side import (QUICK, SOURCES, background, cpu_s_so_far, erecord_running, info,
                          interleave, main, redis_under_load, show, show_ratio)

SECONDS = 1.5 if QUICK else 3
FOR_AN_HOUR_MS = 3600 * 1000
ENDLESS_QUERY = ("SELECT count(*) FROM generate_series(1, 1e9) AS i WHERE (SELECT count(DISTINCT "
                 "hex(randomblob(4))) + i.value FROM generate_series(1, 20000))")

WORKLOADS = {
    "redis": redis_under_load,
    "python3": partial(background, f"/usr/bin/python3 {SOURCES}/mixed.py {FOR_AN_HOUR_MS}"),
    "sqlite3": partial(background, f"sqlite3 :memory: '{ENDLESS_QUERY}'"),
    "gcc burst": partial(background, f"launch repeat 50000 gcc -O2 -D_GNU_SOURCE -c {SOURCES}/launch.c"),
    "Go": partial(background, f"leaf_go {FOR_AN_HOUR_MS}"),
    "1,000 frames": partial(background, f"recursion deep {FOR_AN_HOUR_MS} 1000"),
    "a frame of 100 KiB": partial(background, f"stacks big_frame {FOR_AN_HOUR_MS}"),
}


def us_per_sample(target, hz, mode):
    """Start-up is left out: it is the same for each mode, and would hide their difference."""
    with erecord_running(f"-F {hz} --unwind {mode} -p {target.pid}") as recorder:
        before = cpu_s_so_far(recorder)
        time.sleep(SECONDS)
        used = cpu_s_so_far(recorder) - before
    health = info()
    return 1e6 * (used + health["recorder"]["bpf_cpu_s"]) / health["samples"]


def measure():
    for name, start in WORKLOADS.items():
        with start() as target:
            for hz in (99, 999):
                modes = ("auto", "recorder", "kernel")
                costs = interleave({m: partial(us_per_sample, target, hz, m) for m in modes}, 6)
                print(f"Recorder and BPF CPU per sample, {name} at {hz} Hz")
                for mode, values in costs.items():
                    show(f"  --unwind {mode}", values, "us")
                cheaper = min(modes[1:], key=lambda mode: statistics.median(costs[mode]))
                show_ratio(f"  auto / {cheaper}", costs["auto"], costs[cheaper], at_most=1.15)


main(measure)
