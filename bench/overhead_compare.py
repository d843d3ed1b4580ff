#!/usr/bin/python3
"""What a profiler costs real services at 99 Hz, as a share of their CPU, and what --max-overhead
makes of 9,999 Hz. py-spy and rbspy must be on PATH."""

import os
import shutil
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import services
from costs import family_cpu_s, our_shares, shares
from side_by_side import (PERF_RECORD, QUICK, background, cpu_s_so_far, erecord_running, info,
                          interleave, main, output, show)

FROM_S, UNTIL_S = 3, 6 if QUICK else 33
SETTLED_S = 5
PERF = {"perf -g": "-g", "perf --call-graph dwarf -z": "--call-graph dwarf -z"}


@dataclass
class Service:
    start: Callable
    most_percent: float
    most_bytes: float | None = None
    rival: str | None = None


SERVICES = {
    "redis": Service(services.redis, 0.1),
    "Django": Service(services.django, 0.3, rival="py-spy"),
    "Rails": Service(services.rails, 0.5, most_bytes=25, rival="rbspy"),
    "A loop of gcc": Service(services.gcc_loop, 0.6, most_bytes=25),
}


def with_erecord(service: Service) -> dict[str, float]:
    with service.start() as pid, erecord_running(f"-p {pid}") as recorder:
        found = our_shares(pid, recorder, FROM_S, UNTIL_S)
    health = info()
    return found | {"bytes": os.path.getsize("profile.ecap") / health["samples"],
                    "whole": 100 * health["stacks"]["complete"] / health["samples"]}


def with_peer(service: Service, command: str) -> dict[str, float]:
    with service.start() as pid, background(f"{command} {pid}") as peer:
        found = shares(pid, {"cost": partial(cpu_s_so_far, peer)}, FROM_S, UNTIL_S)
        peer.send_signal(signal.SIGINT)
        peer.wait()
    if command.startswith("perf"):
        samples = output("perf script -i perf.data --hide-call-graph -F tid").count("\n")
        found["bytes"] = os.path.getsize("perf.data") / samples
    return found


def measure_service(name: str, service: Service) -> None:
    ours = interleave({"": partial(with_erecord, service)}, repeats=3)[""]
    print(f"{name} at 99 Hz, from second {FROM_S} to {UNTIL_S}")
    show("  erecord", (run["cost"] for run in ours), "%", service.most_percent)
    for part, unit, most in (("recorder", "%", None), ("BPF", "%", None), ("whole", "%", None),
                             ("bytes", "each", service.most_bytes)):
        show(f"    {part}", (run[part] for run in ours), unit, most)
    # The time that perf takes inside the sampling interrupt is not known, and so is not counted.
    peers = {title: f"{PERF_RECORD} {options} -F 99 -p" for title, options in PERF.items()}
    if service.rival and shutil.which(service.rival):
        peers[service.rival] = f"{services.RIVALS[service.rival]} --rate 99 --pid"
    elif service.rival:
        print(f"  {service.rival}: SKIPPED, as it is not on PATH; conda-forge has it")
    for title, command in peers.items():
        found = with_peer(service, command)
        show(f"  {title}", [found["cost"]], "%")
        if "bytes" in found:
            show("    bytes", [found["bytes"]], "each")


def under_limit() -> dict[str, float]:
    with services.rails() as pid:
        with erecord_running(f"-F 9999 --max-overhead 1 -p {pid}") as recorder:
            before = family_cpu_s(pid)
            first = our_shares(pid, recorder, SETTLED_S, 2 * SETTLED_S)["cost"]
            later = our_shares(pid, recorder, 0, UNTIL_S - FROM_S)["cost"]
            used = family_cpu_s(pid) - before
    return {"first": first, "later": later, "error": 100 * abs(info()["cpu_s"] / used - 1)}


def measure() -> None:
    for name, service in SERVICES.items():
        measure_service(name, service)
    runs = interleave({"": under_limit}, repeats=3)[""]
    print("Rails with -F 9999 --max-overhead 1")
    show(f"  cost from second {SETTLED_S} to {2 * SETTLED_S}", (r["first"] for r in runs), "%", 1)
    show("  cost after that", (r["later"] for r in runs), "%", 1)
    show("  reported CPU time is off the kernel's by", (r["error"] for r in runs), "%", 5)


main(measure)
