#!/usr/bin/python3
"""Profiler CPU on very deep stacks at 99 Hz, beside py-spy --native and rbspy, which must be on PATH."""

import contextlib
import shutil
import time
from functools import partial
from pathlib import Path

from services import PROGRAMS, RIVALS
from side_by_side import QUICK, background, cost, info, interleave, main, show, show_ratio

SECONDS = 3 if QUICK else 20
FOR_AN_HOUR_MS = 3600 * 1000


@contextlib.contextmanager
def alone(command):
    with background(command) as target:
        time.sleep(1)
        yield target.pid


WORKLOADS = {
    "Python 1,200 deep": ("py-spy", partial(
        alone, f"/usr/bin/python3 {PROGRAMS}/deep.py 1200 {FOR_AN_HOUR_MS}")),
    "Ruby 1,200 deep": ("rbspy", partial(
        alone, f"/usr/bin/ruby {PROGRAMS}/deep.rb 400 {FOR_AN_HOUR_MS}")),
}


def ours(pid):
    """CPU seconds and samples. Start-up and the time in BPF count too."""
    used = cost(f"erecord -q -F 99 --duration {SECONDS} -p {pid}").cpu_s
    health = info()
    return used + health["recorder"]["bpf_cpu_s"], health["samples"]


def theirs(rival, pid):
    used = cost(f"{RIVALS[rival]} --rate 99 --duration {SECONDS} --pid {pid}").cpu_s
    stacks = Path("rival.txt").read_text().splitlines()
    return used, sum(int(stack.rsplit(" ", 1)[1]) for stack in stacks)


def measure():
    for name, (rival, start) in WORKLOADS.items():
        if not shutil.which(rival):
            print(f"{name}: SKIPPED, as {rival} is not on PATH; conda-forge has it")
            continue
        with start() as pid:
            runs = interleave({"erecord": partial(ours, pid), rival: partial(theirs, rival, pid)}, 3)
        print(f"Profiler CPU for {SECONDS} s of {name} at 99 Hz")
        for profiler, results in runs.items():
            show(f"  {profiler}", (1000 * used for used, _ in results), "ms")
            show(f"  {profiler}, samples", (samples for _, samples in results))
        show_ratio(f"  erecord / {rival}", *([used for used, _ in runs[p]] for p in runs), at_most=0.2)


main(measure)
