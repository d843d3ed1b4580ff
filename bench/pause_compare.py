#!/usr/bin/python3
"""The pause that a target feels at each sample: it spins on the cycle counter and notes the gaps."""

import bisect
import collections
import os
import statistics
import sys
from functools import partial

from side_by_side import PERF_RECORD, interleave, main, output, show, show_ratio

HZ = 3999
SPIN_MS = 700
OWN_CPU, TARGET_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))

# Only perf's target keeps frame pointers.
PROFILERS = {
    "erecord": ("erecord -q", "gaps"),
    "erecord --unwind recorder": ("erecord -q --unwind recorder", "gaps"),
    "erecord --unwind kernel": ("erecord -q --unwind kernel", "gaps"),
    "perf, no stack": (PERF_RECORD, "gaps_framed"),
    "perf -g": (f"{PERF_RECORD} -g", "gaps_framed"),
    "perf --call-graph dwarf": (f"{PERF_RECORD} --call-graph dwarf", "gaps"),
}
# Ours, the peer, and the highest ratio at each depth.
TARGETS = [
    ("erecord", "perf -g", {30: 0.9, 120: 0.75}),
    ("erecord --unwind recorder", "perf -g", {30: 0.9, 120: 0.75}),
    ("erecord", "perf, no stack", {30: 1.1, 120: 1.3}),
    ("erecord --unwind recorder", "perf, no stack", {30: 1.25, 120: 1.6}),
]


def timer_period_ns(starts):
    """The commonest distance between gaps. erecord has two timers, whose rates add up to HZ and are
    drawn for each recording. This finds the faster, which has over half of that rate.
    """
    distances = [later - start for start in starts
                 for later in starts[bisect.bisect(starts, start + 0.9e9 / HZ):
                                     bisect.bisect(starts, start + 1.95e9 / HZ)]]
    bins = collections.Counter(distance // 2000 for distance in distances)
    commonest = max(bins, key=bins.get, default=0)
    return statistics.median([d for d in distances if abs(d // 2000 - commonest) <= 1] or [1e9 / HZ])


def sample_pauses(gaps):
    """For each period, the sum of its gaps that come one period after another gap.

    The rest are ticks and other interrupts. A period can have two: on a virtual machine, the timer
    of a neighbouring CPU is felt too.
    """
    starts = [start for start, _ in gaps]
    period_ns, slack_ns = timer_period_ns(starts), 4000
    pauses = collections.Counter()
    for start, length in gaps:
        if (bisect.bisect(starts, start - period_ns + slack_ns)
                > bisect.bisect(starts, start - period_ns - slack_ns)):
            pauses[start // period_ns] += length
    return list(pauses.values())


def median_pause_us(profiler, workload, frames):
    text = output(f"taskset -c {OWN_CPU} {profiler} -F {HZ} -- "
                  f"taskset -c {TARGET_CPU} {workload} {frames} {SPIN_MS}")
    pauses = sample_pauses([tuple(map(int, line.split())) for line in text.splitlines()])
    if len(pauses) < HZ * SPIN_MS / 1000 / 20:
        sys.exit(f"{profiler}: only {len(pauses)} pauses were felt; is the machine busy?")
    return statistics.median(pauses) / 1000


def measure():
    for frames in (30, 120):
        runs = {name: partial(median_pause_us, *row, frames) for name, row in PROFILERS.items()}
        pauses = interleave(runs, repeats=11)
        print(f"Pause per sample at {HZ} Hz, {frames} frames")
        for name, values in pauses.items():
            show(f"  {name}", values, "us")
        for ours, peer, limits in TARGETS:
            show_ratio(f"  {ours} / {peer}", pauses[ours], pauses[peer], limits[frames])


main(measure)
