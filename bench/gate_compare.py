#!/usr/bin/python3
"""How often `ereport diff --fail-above 5` is right about five runs a side of SQLite."""

import contextlib
import json
import os
import shlex
import subprocess
from pathlib import Path

from side_by_side import QUICK, main, output

PAIRS = 2 if QUICK else 20
RUNS = 5
# Rows and rounds of the demo, which make its own function a small and a large part of it.
CASES = (300_000, 100), (120_000, 1200)
BUILD = os.environ["BUILD"]


def record(path: str, rows: int, rounds: int) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    output(f"erecord -q -F 999 -o {path} -- {BUILD}/demo {rows} {rounds}")


def share_of_scramble(captures: str) -> float:
    rows = json.loads(output(f"ereport top --json {captures}"))["rows"]
    return next(row["self_percent"] for row in rows if row["name"] == "scramble") / 100


def status(arguments: str) -> int:
    command = shlex.split(f"ereport diff --fail-above 5 {arguments}")
    return subprocess.run(command, capture_output=True, check=False).returncode


def has_verdict(arguments: str) -> bool:
    rows = json.loads(output(f"ereport diff --json {arguments}"))["rows"]
    return any(row["verdict"] != "noise" for row in rows)


def report(what: str, right: int, of: int, has_target: bool = True) -> None:
    target = f"at least 19 of 20: {'holds' if right >= of * 19 // 20 else 'MISSED'}"
    print(f"{what:<64} {right:3} of {of:<4} {target if has_target else ''}")


def measure_case(rows: int, usual: int) -> None:
    for run in range(RUNS):
        record(f"first/{run}.ecap", rows, usual)
    slower = round(usual * (1 + 0.15 / share_of_scramble("first")))
    for pair in range(PAIRS):
        # One side after the other, as a pipeline that builds and then runs each would.
        for side, rounds in ("before", usual), ("equal", usual), ("slower", slower):
            for run in range(RUNS):
                record(f"{side}{pair}/{run}.ecap", rows, rounds)
    pairs = range(PAIRS)
    base, grown = (share_of_scramble(" ".join(f"{side}{n}" for n in pairs)) for side in ("before", "slower"))
    print(f"One function of {base:.0%} adds {(grown - base) / (1 - grown):.1%} to the total")
    report("equal pairs that pass", sum(status(f"before{n} equal{n}") == 0 for n in pairs), PAIRS)
    report("slower pairs that fail", sum(status(f"before{n} slower{n}") == 4 for n in pairs), PAIRS)
    report("equal pairs with no row but noise",
           sum(not has_verdict(f"before{n} equal{n}") for n in pairs), PAIRS, False)
    single = [f"before{n}/{run}.ecap equal{n}/{run}.ecap" for n in pairs for run in range(RUNS)]
    report("the same, of one run a side", sum(not has_verdict(pair) for pair in single), len(single), False)


def measure() -> None:
    output(f"ninja -C {BUILD} demo")
    for rows, rounds in CASES:
        os.mkdir(str(rounds))
        with contextlib.chdir(str(rounds)):
            measure_case(rows, rounds)


main(measure)
