"""A profiler's CPU time, as a share of its target's."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from subprocess import Popen

from folded import percent_matching, percent_whole, read_folded
from side_by_side import cpu_s_so_far, erecord_running, info, output, show


def family_cpu_s(pid: int) -> float:
    """With the children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def bpf_cpu_s(recorder: Popen) -> float:
    """From the counters that the recorder's programs keep."""
    # A descriptor may be closed while they are read.
    files = output(f"sh -c 'grep -hs map_id /proc/{recorder.pid}/fdinfo/* || true'")
    maps = json.loads(output("/usr/sbin/bpftool --json map show"))
    own = {int(number) for number in re.findall(r"map_id:\s+(\d+)", files)}
    stats = next(found["id"] for found in maps if found["id"] in own and found["name"] == "stats")
    cpus = json.loads(output(f"/usr/sbin/bpftool --json map dump id {stats}"))
    return sum(cpu["formatted"]["value"]["busy_ns"] for cpu in cpus) / 1e9


def shares(pid: int, meters: dict[str, Callable[[], float]], from_s: float,
           until_s: float) -> dict[str, float]:
    """Each meter's growth, in percent of the CPU time of the service."""
    time.sleep(from_s)
    before, target_before = {name: read() for name, read in meters.items()}, family_cpu_s(pid)
    time.sleep(until_s - from_s)
    after, target_after = {name: read() for name, read in meters.items()}, family_cpu_s(pid)
    return {name: 100 * (after[name] - before[name]) / (target_after - target_before)
            for name in meters}


def our_shares(pid: int, recorder: Popen, from_s: float, until_s: float) -> dict[str, float]:
    meters = {"recorder": partial(cpu_s_so_far, recorder), "BPF": partial(bpf_cpu_s, recorder)}
    found = shares(pid, meters, from_s, until_s)
    return found | {"cost": sum(found.values())}


def cost_on_server(server: AbstractContextManager[int], from_s: float,
                   until_s: float) -> dict[str, float]:
    """`server` yields its pid once it is under load."""
    with server as pid, erecord_running(f"-p {pid}") as recorder:
        found = our_shares(pid, recorder, from_s, until_s)
    used = info()["recorder"]
    memory = used["peak_rss_bytes"] + used["bpf_map_bytes"]
    return found | {"whole and named": percent_whole(), "memory": memory / 2**20}


def cost_without_bpf(server: AbstractContextManager[int], from_s: float,
                     until_s: float) -> dict[str, float]:
    """That of the recorder's threads. What the kernel does in the interrupt is not known."""
    with server as pid, erecord_running(f"--backend perf -p {pid}") as recorder:
        found = shares(pid, {"cost": partial(cpu_s_so_far, recorder)}, from_s, until_s)
    return found | {"whole and named": percent_whole()}


def show_cost_without_bpf(runs: list[dict[str, float]]) -> None:
    for part in ("cost", "whole and named"):
        show(f"  erecord --backend perf: {part}", (run[part] for run in runs), "%")


def show_cost_on_server(runs: list[dict[str, float]]) -> None:
    for part, unit, most in (("cost", "%", 0.5), ("recorder", "%", None), ("BPF", "%", None),
                             ("memory", "MiB", 64), ("whole and named", "%", None)):
        show(f"  erecord: {part}", (run[part] for run in runs), unit, most)


def cost_inside(server: AbstractContextManager[int], pattern: str, seconds: float) -> float:
    """A peer that runs inside the server costs its share of a profile of that."""
    with server as pid:
        output(f"erecord -q -F 1999 -p {pid} --duration {seconds}s")
    return percent_matching(read_folded(output("ereport folded --by thread")), pattern)
