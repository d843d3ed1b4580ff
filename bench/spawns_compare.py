#!/usr/bin/python3
"""How much a recording slows down the starting of processes: its target's, and a bystander's."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from side_by_side import (PERF_RECORD, background, erecord_running, interleave, main, show,
                          show_ratio, wait_until)

SPAWNS = 2000
OWN_CPU, TARGET_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
Profiler = Callable[[int], contextlib.AbstractContextManager[object]]


@contextlib.contextmanager
def perf_running(options: str, pid: int) -> Iterator[None]:
    Path("perf.data").unlink(missing_ok=True)
    with background(f"{PERF_RECORD} {options} -F 99 -p {pid}") as perf:
        wait_until(Path("perf.data").exists)
        yield
        perf.send_signal(signal.SIGINT)
        perf.wait()


PROFILERS: dict[str, Profiler] = {
    "erecord": lambda pid: erecord_running(f"-p {pid}"),
    "perf -g": partial(perf_running, "-g"),
    "perf --call-graph dwarf -z": partial(perf_running, "--call-graph dwarf -z"),
}


def spawning_ms(profiler: Profiler, is_target: bool) -> float:
    """A shell waits for a line, and then becomes the program that spawns."""
    script = f"read line; exec taskset -c {TARGET_CPU} launch repeat {SPAWNS} /bin/true"
    with (background("sleep 600") as idler,
          subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE) as shell,
          profiler(shell.pid if is_target else idler.pid)):
        time.sleep(0.3)
        start = time.perf_counter()
        shell.communicate(b"\n")
        return 1000 * (time.perf_counter() - start)


def measure() -> None:
    os.sched_setaffinity(0, {OWN_CPU})
    runs = {"alone": partial(spawning_ms, contextlib.nullcontext, False)}
    for name, profiler in PROFILERS.items():
        runs[f"target of {name}"] = partial(spawning_ms, profiler, True)
    runs["bystander of erecord -p"] = partial(spawning_ms, PROFILERS["erecord"], False)
    times = interleave(runs, repeats=21)
    alone = times.pop("alone")
    show(f"{SPAWNS:,} spawns of `true`", alone, "ms")
    limits = {"target of erecord": 1.05, "bystander of erecord -p": 1.01}
    for name, values in times.items():
        show_ratio(f"  as the {name}", values, alone, limits.get(name))


main(measure)
