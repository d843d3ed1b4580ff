#!/usr/bin/python3
"""How ereport's time and memory grow with captures, samples and stacks; how fast its page opens."""

import os
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from copies import HEADER, Original
from side_by_side import QUICK, cost, interleave, main, output, show, show_ratio

SOURCE = Path(os.environ["SRC"])
sys.path.append(str(SOURCE / "tests/report"))
from browser import Page  # noqa: E402

FUNCTIONS = 5000


def deltas(values):
    return [value - before for before, value in zip([0, *values], values)]


def grow_tree(stacks):
    """Returns the nodes as (distance to parent, frame), and the leaves: stacks about 30 deep."""
    draw = random.Random(1)
    nodes = [(min(depth, 1), depth + 1) for depth in range(10)]
    leaves = []
    for _ in range(stacks):
        parent = draw.randrange(10, len(nodes) + 1)
        for _ in range(draw.randint(1, 6)):
            nodes.append((len(nodes) + 1 - parent, draw.randrange(1, FUNCTIONS)))
            parent = len(nodes)
        leaves.append(parent)
    return nodes, leaves


def encode(chunk):
    command = f"protoc -I '{SOURCE}' --encode=ecap.pb.Capture format/capture.proto | zstd -q"
    return subprocess.run(command, shell=True, input=f"chunks {{ {chunk} }}".encode(),
                          stdout=subprocess.PIPE, check=True).stdout


def write_capture(path, stacks, rounds):
    """Ten seconds with names inside, which sample each stack `rounds` times in all."""
    nodes, leaves = grow_tree(stacks)
    functions = " ".join(f'functions {{ name: "shop::Part{n}::run" file: "part{n}.cc" }}'
                         for n in range(FUNCTIONS))
    tables = f"""
        origin {{ start_unix_ns: {18 * 10**17}
                  frequency_hz: 99 period_ns: 10101010 host_name: "box" target: "pid 1" }}
        modules {{ path: "/nonexistent/shop" build_id: "12345678" }} {functions}
        processes {{ pid: 1 name: "shop" executable: 1 }} threads {{ process: 1 tid: 1 name: "shop" }}
        frames {{ module: {[1] * FUNCTIONS} address_delta: {[16] * FUNCTIONS} }}
        names {{ frame_delta: {[1] * FUNCTIONS} function: {list(range(1, FUNCTIONS + 1))}
                 line: {[7] * FUNCTIONS} }}
        nodes {{ parent_distance: {[node[0] for node in nodes]}
                 frame_delta: {deltas([node[1] for node in nodes])} }}"""
    rows = stacks * rounds // 10
    with open(path, "wb") as file:
        file.write(HEADER)
        for second in range(10):
            sampled = [leaves[(second * rows + row) % stacks] for row in range(rows)]
            total = rows * (second + 1)
            file.write(encode(f"""
                recording_id: 0x1234567812345678
                sequence: {second} start_ns: {second * 10**9} end_ns: {(second + 1) * 10**9}
                {tables if second == 0 else ""} last: {int(second == 9)}
                samples {{ count: {[1] * rows} thread: {[1] * rows} user_stack_delta: {deltas(sampled)} }}
                books {{ taken: {total} written: {total} }}"""))


def compare(what, command, small, large, most_memory):
    costs = interleave({captures: partial(cost, f"ereport {command} --strict -o /dev/null {captures}")
                        for captures in (small, large)}, repeats=5)
    print(f"ereport {command}: {what}")
    show("  CPU time of the larger", (run.cpu_s for run in costs[large]), "s")
    show("  memory of the larger", (run.peak_rss_mib for run in costs[large]), "MiB")
    show_ratio("  CPU time, larger / smaller", *([run.cpu_s for run in costs[c]] for c in (large, small)), 11)
    show_ratio("  memory, larger / smaller",
               *([run.peak_rss_mib for run in costs[c]] for c in (large, small)), most_memory)


def seconds_to_open(path):
    with Page() as page:
        start = time.perf_counter()
        page.open(path)
        elapsed = time.perf_counter() - start
        assert page.texts("#selection")[0].startswith("100,000 samples") and page.texts("#functions td")
        return elapsed


def measure():
    write_capture("one", 1000, 1)
    original = Original("one")
    for number in range(1000):
        original.copy(f"{number}.ecap", number)
    hundred, thousand = (" ".join(f"{n}.ecap" for n in range(count)) for count in (100, 1000))
    for command in "top", "folded", "pprof":
        compare("1,000 captures against 100", command, hundred, thousand, most_memory=1.25)

    write_capture("base", 10_000, 10)
    write_capture("samples", 10_000, 100)
    write_capture("few", 10_000, 1)
    write_capture("stacks", 100_000, 1)
    compare("1,000,000 samples against 100,000", "pprof", "base", "samples", most_memory=11)
    compare("100,000 distinct stacks against 10,000", "pprof", "few", "stacks", most_memory=11)

    output("ereport html stacks -o stacks.html")
    print("A page of 100,000 distinct stacks")
    show("  size", [Path("stacks.html").stat().st_size / 2**20], "MiB")
    show("  from navigation until drawn",
         (seconds_to_open("stacks.html") for _ in range(1 if QUICK else 5)), "s", at_most=2)


main(measure)
