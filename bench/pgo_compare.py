#!/usr/bin/python3
"""Lua built by clang with a profile from `ereport pgo`, beside plain -O2. CLANG names another clang."""

import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from side_by_side import QUICK, cost, info, interleave, main, output, show, show_ratio

CHECKOUT = Path(os.environ["SRC"])
CLANG = os.environ.get("CLANG", "clang")
WORK = CHECKOUT / "bench/pgo_work.lua"
PARTS = ("arithmetic", "tables", "strings", "compiler")
TRAINING_SEEDS = (1,) if QUICK else (1, 2, 3, 4, 5)
MEASURED_SEED = 99
WITH_PROFILE = "-gline-tables-only -fprofile-sample-use=lua.prof"


def fetch_lua():
    script = 'source scripts/debian.sh && download_into "$1" bookworm "$(dpkg --print-architecture)" source lua5.4'
    subprocess.run(["bash", "-ec", script, "-", Path.cwd() / "debian"], cwd=CHECKOUT, check=True)
    output(f"tar -xf {next(Path('debian/archives').glob('*.orig.tar.*'))} --strip-components=1")


def build(**flags_by_program):
    sources = shlex.join(str(file) for file in sorted(Path("src").glob("*.c")) if file.name != "luac.c")
    with ThreadPoolExecutor() as pool:
        list(pool.map(output, (f"{CLANG} -O2 -DLUA_USE_POSIX {flags} {sources} -lm -o {program}"
                               for program, flags in flags_by_program.items())))


def train():
    runs = "; ".join(f"./recorded {WORK} {part} {seed}" for seed in TRAINING_SEEDS for part in PARTS)
    output(f"erecord -q -F 4999 -- sh -ec '{runs}'")
    conversion = cost("ereport pgo --binary recorded -o lua.prof")
    print(f"{info()['samples']:,} samples; ereport pgo took {conversion.cpu_s:.2f} s of CPU "
          f"and {conversion.peak_rss_mib:.0f} MiB")


def cpu_s_by_part(programs):
    results = {}
    for part in PARTS:
        commands = {name: f"./{program} {WORK} {part} {MEASURED_SEED}" for name, program in programs.items()}
        if len({output(command) for command in commands.values()}) != 1:
            raise SystemExit(f"the builds disagree on the result of {part}")
        costs = interleave({name: partial(cost, command) for name, command in commands.items()}, repeats=12)
        results[part] = {name: [run.cpu_s for run in runs] for name, runs in costs.items()}
    return results


def measure():
    print(output(f"{CLANG} --version").splitlines()[0])
    fetch_lua()
    build(plain="", recorded="-gline-tables-only -fdebug-info-for-profiling")
    train()
    build(guided=WITH_PROFILE, profi=f"{WITH_PROFILE} -mllvm -sample-profile-use-profi")
    programs = {"plain -O2": "plain", "with the profile": "guided", "with the profile and profi": "profi"}
    results = cpu_s_by_part(programs)
    results["all four"] = {name: [sum(turn) for turn in zip(*(results[part][name] for part in PARTS), strict=True)]
                           for name in programs}
    for part, times in results.items():
        plain = times.pop("plain -O2")
        show(f"{part}: CPU time of plain -O2", plain, "s")
        for name, guided in times.items():
            show_ratio(f"  {name} / plain", guided, plain)


main(measure)
