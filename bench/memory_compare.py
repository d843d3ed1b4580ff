#!/usr/bin/python3
"""How much `-e alloc` slows sqlite3, redis and a bare loop, through each mechanism and beside heaptrack."""

import contextlib
import os
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from side_by_side import (QUICK, SOURCES, background, erecord_running, interleave, main, output,
                          show, show_ratio, wait_until)

SAMPLER = Path(os.environ["BUILD"]) / "lib/liberecord_alloc.so"
# What goes before a command, and the options of an erecord that then attaches to it.
WAYS = {
    "alone": ("", None),
    "preloaded": ("erecord -q -e alloc --", None),
    "dormant": (f"env LD_PRELOAD={SAMPLER}", None),
    "probed": ("", "-e alloc"),
    "probed without a limit": ("", "-e alloc --max-overhead 100"),
    "heaptrack": ("heaptrack -o peer", None),
}
SLOW_WAYS = ("probed without a limit", "heaptrack")
REQUESTS = 300_000 if QUICK else 1_500_000


@contextlib.contextmanager
def observed(way: str, pid: int) -> Iterator[None]:
    options = WAYS[way][1]
    with erecord_running(f"{options} -p {pid}") if options else contextlib.nullcontext():
        yield


def sqlite_s(way: str) -> float:
    """From its first statement to its last, so without any start-up."""
    child = subprocess.Popen(shlex.split(f"{WAYS[way][0]} sqlite3 :memory:"), text=True,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def run(statements: str) -> None:
        print(f"{statements}\nSELECT 'done';", file=child.stdin, flush=True)
        while child.stdout.readline() not in ("done\n", ""):
            pass

    run("")
    with observed(way, child.pid):
        start = time.perf_counter()
        run((SOURCES / "index.sql").read_text())
        took_s = time.perf_counter() - start
    child.communicate()
    return took_s


def redis_s(way: str) -> float:
    Path("socket").unlink(missing_ok=True)
    with background(f"{WAYS[way][0]} ./redis-server --port 0 --unixsocket socket --save ''") as server:
        wait_until(Path("socket").exists)
        with observed(way, server.pid):
            start = time.perf_counter()
            output(f"redis-benchmark -s socket -q -n {REQUESTS} -P 32 -r 100000 -t set")
            took_s = time.perf_counter() - start
        output("redis-cli -s socket shutdown nosave")
        server.wait()
    return took_s


def loop_ns(way: str) -> float:
    for name in ("ready", "go", "done", "end"):
        Path(name).unlink(missing_ok=True)
    child = subprocess.Popen(shlex.split(f"{WAYS[way][0]} heap loop go"), text=True,
                             stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    wait_until(Path("ready").exists)
    with observed(way, child.pid):
        Path("go").touch()
        time.sleep(2)
        wait_until(Path("done").exists)
    Path("end").touch()
    return next(float(line) for line in child.communicate()[0].splitlines() if line[:1].isdigit())


def compare(title: str, unit: str, run: Callable[[str], float], limits: dict[str, float],
            repeats: int) -> None:
    fast = [way for way in WAYS if way not in SLOW_WAYS]
    for ways, turns in ((fast, repeats), (["alone", *SLOW_WAYS], 1)):
        times = interleave({way: partial(run, way) for way in ways}, turns)
        show(f"{title}, alone", times["alone"], unit)
        for way in ways[1:]:
            show_ratio(f"  {way} / alone", times[way], times["alone"], limits.get(way))


def measure() -> None:
    # One binary serves as both, by the name that it is called.
    os.symlink("/usr/bin/redis-check-rdb", "redis-server")
    limits = {"preloaded": 1.05, "dormant": 1.01}
    compare("sqlite3", "s", sqlite_s, limits, 15)
    compare("redis", "s", redis_s, limits, 15)
    compare("A malloc and a free of 64 bytes", "ns", loop_ns, {"preloaded": 1.5}, 3)


main(measure)
