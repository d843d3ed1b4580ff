#!/usr/bin/python3
"""Profiler CPU at 99 Hz beside py-spy --native and rbspy, which must be on PATH."""

import contextlib
import re
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

from side_by_side import (QUICK, SOURCES, background, cost, info, interleave, main, show,
                          show_ratio, wait_until)

SECONDS = 3 if QUICK else 20
FOR_AN_HOUR_MS = 3600 * 1000
PROGRAMS = SOURCES.parent / "runtimes/programs"
RIVALS = {
    "py-spy": "py-spy record --native --rate 99 --format raw -o rival.txt",
    "rbspy": "rbspy record --rate 99 --silent --format collapsed --file rival.txt --raw-file raw.gz",
}


@contextlib.contextmanager
def alone(command):
    with background(command) as target:
        time.sleep(1)
        yield target.pid


@contextlib.contextmanager
def under_load(command):
    """The server listens on a loopback port of its own choice, and says which."""
    log = Path("log")
    log.write_text("")
    with background(f"sh -c 'exec {command} >log 2>&1'") as server:
        find_port = lambda: re.search(r"127\.0\.0\.1:([1-9]\d*)", log.read_text())
        wait_until(find_port)
        load = f"/usr/bin/python3 {PROGRAMS}/load.py {find_port()[1]}"
        subprocess.run([*load.split(), "3"], check=True)
        workers = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
        # With a second client the server is never idle, so both profilers take as many samples.
        with background(load), background(load):
            yield int(workers[0]) if workers else server.pid


WORKLOADS = {
    "Django": ("py-spy", partial(
        under_load, f"/usr/bin/python3 -B -m gunicorn -b 127.0.0.1:0 --pythonpath {PROGRAMS} shop")),
    "Python 1,200 deep": ("py-spy", partial(
        alone, f"/usr/bin/python3 {PROGRAMS}/deep.py 1200 {FOR_AN_HOUR_MS}")),
    "Rails": ("rbspy", partial(
        under_load, f"/usr/bin/puma -e production -t 1:1 -b tcp://127.0.0.1:0 {PROGRAMS}/shop.ru")),
    "Ruby 1,200 deep": ("rbspy", partial(
        alone, f"/usr/bin/ruby {PROGRAMS}/deep.rb 400 {FOR_AN_HOUR_MS}")),
}


def ours(pid):
    """CPU seconds and samples. Start-up and the time in BPF count too."""
    used = cost(f"erecord -q -F 99 --duration {SECONDS} -p {pid}").cpu_s
    health = info()
    return used + health["recorder"]["bpf_cpu_s"], health["samples"]


def theirs(rival, pid):
    used = cost(f"{RIVALS[rival]} --duration {SECONDS} --pid {pid}").cpu_s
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
