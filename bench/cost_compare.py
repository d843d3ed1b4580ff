#!/usr/bin/python3
"""What recording redis costs in CPU, memory and bytes, and how long the recorder takes to start."""

import os
import time
from functools import partial

from side_by_side import (PERF_RECORD, QUICK, cost, info, interleave, main, output,
                          redis_under_load, show, show_ratio)

SECONDS = 3 if QUICK else 15
HZ = 999


def with_erecord(server):
    used = cost(f"erecord -q -F {HZ} -p {server.pid} --duration {SECONDS}")
    health = info()
    return {
        "cpu": used.cpu_s,
        "cpu with BPF": used.cpu_s + health["recorder"]["bpf_cpu_s"],
        "memory": used.peak_rss_mib + health["recorder"]["bpf_map_bytes"] / 2**20,
        "size": os.path.getsize("profile.ecap") / health["samples"],
    }


def with_perf(options, server):
    used = cost(f"{PERF_RECORD} {options} -F {HZ} -p {server.pid} -- sleep {SECONDS}")
    samples = output("perf script -i perf.data --hide-call-graph -F tid").count("\n")
    return {"cpu": used.cpu_s, "memory": used.peak_rss_mib,
            "size": os.path.getsize("perf.data") / samples}


def with_bpftrace(server):
    used = cost(f"bpftrace -e 'profile:hz:{HZ} /pid == {server.pid}/ {{ @[kstack, ustack] = count() }}"
                f" interval:s:{SECONDS} {{ exit() }}'")
    return {"cpu": used.cpu_s, "memory": used.peak_rss_mib}


def measure_redis(server):
    dwarf = "perf --call-graph dwarf -z"
    results = interleave({
        "erecord": partial(with_erecord, server),
        dwarf: partial(with_perf, "--call-graph dwarf -z", server),
        "perf -g": partial(with_perf, "-g", server),
        "perf, no stack": partial(with_perf, "", server),
        "bpftrace": partial(with_bpftrace, server),
    }, repeats=3)

    def column(name, key):
        return [result[key] for result in results[name]]

    def table(title, key, unit, our_limit=None):
        print(f"{title}, {SECONDS} s of redis at {HZ} Hz")
        for name in results:
            if key in results[name][0]:
                show(f"  {name}", column(name, key), unit, our_limit if name == "erecord" else None)

    table("Recorder CPU, start-up included", "cpu", "s")
    show_ratio(f"  erecord / {dwarf}", column("erecord", "cpu"), column(dwarf, "cpu"), 0.5)
    # The peers' time in the sampling interrupt is not known, and so is not counted.
    show_ratio("  the same, with erecord's BPF time added", column("erecord", "cpu with BPF"),
               column(dwarf, "cpu"), 0.5)
    table("Peak RSS, and for erecord its BPF maps", "memory", "MiB", 32)
    table("File size per sample", "size", "bytes", 2)


def record_true(profiler):
    # The kernel makes one who attaches to a tracepoint wait for whoever has just left it.
    time.sleep(0.3)
    used = cost(f"{profiler} -- true")
    maps = info()["recorder"]["bpf_map_bytes"] if profiler.startswith("erecord") else 0
    return 1000 * used.wall_s, used.peak_rss_mib + maps / 2**20


def measure_start_up():
    runs = interleave({"erecord": partial(record_true, "erecord -q"),
                       "perf": partial(record_true, PERF_RECORD)}, repeats=15)
    times = {name: [ms for ms, _ in results] for name, results in runs.items()}
    print("Wall time to record `true`")
    for name, values in times.items():
        show(f"  {name}", values, "ms")
    show_ratio("  erecord / perf", times["erecord"], times["perf"], at_most=0.25)
    print("Peak RSS to record `true`, and for erecord its BPF maps")
    for name, results in runs.items():
        show(f"  {name}", (mib for _, mib in results), "MiB", 16 if name == "erecord" else None)


def measure():
    with redis_under_load() as server:
        measure_redis(server)
    measure_start_up()


main(measure)
