#!/usr/bin/python3
"""erecord beside Node's --cpu-prof: what each costs Express, and whether they agree on tsc.
NODE may name another build of Node."""

import contextlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from costs import cost_inside, cost_on_server, show_cost_on_server
from folded import Stacks, percent_whole, read_folded
from side_by_side import QUICK, SOURCES, background, interleave, main, output, show, wait_until

ROOT = SOURCES.parent.parent
NODE = f"env NODE_PATH=/usr/share/nodejs {os.environ.get('NODE', 'node')}"
WARM_S, FROM_S, UNTIL_S = (3, 1, 4) if QUICK else (15, 3, 33)
TSC_RUNS = 2 if QUICK else 8
ROOT_FUNCTION = "executeCommandLine"
# The samples in which V8's profiler is at work, with the kernel's delivery of its signals.
PEER_AT_WORK = "^v8:ProfEvntProc|SignalHandler::|CodeEvent|arch_do_signal_or_restart|rt_sigreturn"


@contextlib.contextmanager
def express(options: str = "") -> Iterator[int]:
    port = Path("port")
    port.write_text("")
    with background(f"sh -c 'exec {NODE} {options} {ROOT}/tests/node/programs/shop.js >port'") as server:
        wait_until(lambda: port.read_text().endswith("\n"))
        with background(f"wrk -t1 -c8 -d1h http://127.0.0.1:{port.read_text().strip()}/carts/7?off=0.5"):
            time.sleep(WARM_S)
            yield server.pid


def compare_costs() -> None:
    runs = interleave({"": lambda: cost_on_server(express(), FROM_S, UNTIL_S)}, repeats=3)[""]
    print(f"Express at 99 Hz, after {WARM_S} s of load, from second {FROM_S} to {UNTIL_S}")
    show_cost_on_server(runs)
    with_peer = express("--cpu-prof --cpu-prof-interval 10101")
    show("  --cpu-prof: cost", [cost_inside(with_peer, PEER_AT_WORK, UNTIL_S - FROM_S)], "%")


def read_peer() -> Stacks:
    """In microseconds, as DevTools shows it: its samples do not come at an even rate."""
    profile = json.loads(Path("peer.cpuprofile").read_text())
    stacks = {profile["nodes"][0]["id"]: ()}
    nodes = {node["id"]: node for node in profile["nodes"]}
    for node in profile["nodes"]:
        for child in node.get("children", []):
            name = nodes[child]["callFrame"]["functionName"] or "<anonymous>"
            stacks[child] = (*stacks[node["id"]], name)
    times: Stacks = Counter()
    for sample, microseconds in zip(profile["samples"], profile["timeDeltas"]):
        times[stacks[sample]] += microseconds
    return times


def read_ours() -> Stacks:
    """V8's profiler gives the collector no stack, and has stopped when `exit` writes its file."""
    functions = {name for frames in read_folded(output("ereport folded --no-native"))
                 if ROOT_FUNCTION in frames for name in frames[1:]}
    stacks: Stacks = Counter()
    folded = output("ereport folded --ignore 'Heap::CollectGarbage|^exit$'")
    for frames, count in read_folded(folded).items():
        stacks[tuple(name for name in frames if name in functions)] += count
    return stacks


def shares(stacks: Stacks, only_leaves: bool) -> dict[str, float]:
    """Of each function, in percent of the samples in the compiler."""
    sums: Counter[str] = Counter()
    samples = 0
    for frames, count in stacks.items():
        if ROOT_FUNCTION in frames:
            samples += count
            sums.update(dict.fromkeys(frames[-1:] if only_leaves else frames, count))
    return {name: 100 * count / samples for name, count in sums.items()}


def compare_on_tsc() -> None:
    tsc = f"/usr/bin/tsc --project {ROOT}/report/page"
    output(f"erecord -q -- {NODE} {tsc}")
    print(f"tsc on ereport's page, {TSC_RUNS} runs under both profilers at 1,000 Hz")
    show("  whole and named at 99 Hz", [percent_whole()], "%")
    ours: Stacks = Counter()
    theirs: Stacks = Counter()
    for _ in range(TSC_RUNS):
        output(f"erecord -q -F 999 -- {NODE} --cpu-prof --cpu-prof-name peer.cpuprofile {tsc}")
        ours += read_ours()
        theirs += read_peer()
    for what, only_leaves, count, most in (("self", True, 20, 3), ("total", False, 20, 3),
                                           ("total", False, 200, None)):
        mine, other = shares(ours, only_leaves), shares(theirs, only_leaves)
        first = {name for found in (mine, other)
                 for name in sorted(found, key=found.get, reverse=True)[:count]}
        points, worst = max((abs(mine.get(name, 0) - other.get(name, 0)), name) for name in first)
        show(f"  first {count} by {what}: {worst}", [points], "points", most)


def measure() -> None:
    compare_on_tsc()
    compare_costs()


main(measure)
