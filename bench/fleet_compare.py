#!/usr/bin/python3
"""An hour of a simulated fleet in two ClickHouse shards, beside the same hour as files."""

import contextlib
import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import services
from side_by_side import QUICK, Cost, background, cost, info, interleave, main, output, show, show_ratio

SERVICES = {"redis": services.redis, "django": services.django, "rails": services.rails}
HOSTS = (6, 30) if QUICK else (100, 1000)
HZ = 19
# Long enough ago to be rolled up.
START = (int(time.time()) // 3600 - 2) * 3600
SCRIPT = f"{os.environ['SRC']}/scripts/clickhouse.sh"


def record_services() -> None:
    os.mkdir("symbols")
    for name, service in SERVICES.items():
        with service() as pid:
            output(f"erecord -q -F 999 -p {pid} --duration {3 if QUICK else 50} -o {name}.ecap")
        # The next version's program, as the simulator has it.
        described = info(f"{name}.ecap")
        programs = {process["executable"] for process in described["processes"]}
        for module in described["modules"]:
            if module["path"] in programs:
                build_id = bytes.fromhex(module["build_id"])
                other = bytes([build_id[0] ^ 1]) + build_id[1:]
                Path(f"symbols/{other.hex()}").write_bytes(
                    Path(module["path"]).read_bytes().replace(build_id, other))


@contextlib.contextmanager
def two_shards() -> Iterator[str]:
    try:
        first, second = (output(f"{SCRIPT} start shard{number}").strip() for number in (1, 2))
        output(f"ereport fleet init --db {first} --db {second}")
        yield first
    finally:
        for number in 1, 2:
            output(f"{SCRIPT} stop shard{number}")
            shutil.rmtree(f"shard{number}")


def cpu_s_of(pid: int) -> float:
    return sum(int(ticks) for ticks in Path(f"/proc/{pid}/stat").read_text().split()[13:15]) / 100


def servers_cpu_s() -> float:
    return sum(cpu_s_of(int(Path(f"shard{number}/pid").read_text())) for number in (1, 2))


def measure_following(database: str, hosts: int) -> None:
    """The first minutes' files arrive one by one, as fast as the hosts would make them."""
    seconds = 10 if QUICK else 120
    files = sorted(Path("fleet").rglob("*.ecap"), key=lambda path: path.name.rpartition("-")[2])
    os.mkdir("spool")
    before_s, start = servers_cpu_s(), time.monotonic()
    with background(f"ereport fleet push -q --follow --delete spool --db {database}") as push:
        for number, path in enumerate(files[:hosts * seconds // 60], 1):
            time.sleep(max(0, start + 60 * number / hosts - time.monotonic()))
            os.link(path, f"spool/{path.name}")
        while os.listdir("spool") and push.poll() is None:
            time.sleep(0.05)
        show("  following: the pusher's CPU time / the time", [cpu_s_of(push.pid) / seconds], "x", at_most=1)
        show("  the servers' CPU time / the time", [(servers_cpu_s() - before_s) / seconds], "x")
        show("  the last file is in after", [time.monotonic() - start - seconds], "s")
    os.rmdir("spool")


def measure_push(database: str, hosts: int) -> Cost:
    before_s = servers_cpu_s()
    push = cost(f"ereport fleet push -q fleet --db {database}")
    show("  pushing the hour: the pusher's CPU time / an hour", [push.cpu_s / 3600], "x", at_most=1)
    show("  the servers' CPU time / an hour", [(servers_cpu_s() - before_s) / 3600], "x")
    show("  time on the clock", [push.wall_s], "s")
    show("  the pusher's memory", [push.peak_rss_mib], "MiB")
    status = json.loads(output(f"ereport fleet status --json --db {database}"))
    samples = status["samples"]
    if status["segments"] != 60 * hosts:
        sys.exit(f"the fleet has {status['segments']} segments")
    in_files = sum(path.stat().st_size for path in Path("fleet").rglob("*.ecap"))
    show(f"  bytes for each of {samples:,} samples, in the files", [in_files / samples])
    show("  in the database", [status["bytes"] / samples])
    for table, size in status["bytes_of_tables"].items():
        if size > status["bytes"] / 200:
            show(f"    {table}", [size / samples])
    return push


def measure_service(database: str, name: str) -> float:
    """Returns the memory of the report from the database."""
    chosen = f"--db {database} --label service={name}"
    ways = {"files": f"folded fleet/{name} -o files.txt",
            "hour": f"folded {chosen} -o hour.txt",
            "one": f"folded {name}.ecap -o one.txt",
            "cut": f"folded {chosen} --from 1s -o /dev/null",
            "diff": f"diff {chosen} --before version=41 --after version=42 -o /dev/null"}
    runs = {way: partial(cost, f"ereport {words} -s symbols") for way, words in ways.items()}
    runs["hour"]()
    costs = interleave(runs, repeats=3)
    if Path("files.txt").read_bytes() != Path("hour.txt").read_bytes():
        sys.exit(f"the database and the files differ for {name}")
    walls = {way: [each.wall_s for each in costs[way]] for way in costs}
    show(f"  {name}: merging its files", walls["files"], "s")
    show("    its hour from the database", walls["hour"], "s")
    show_ratio("    that / merging its files", walls["hour"], walls["files"], at_most=0.05)
    show_ratio("    all but a second of it, which no roll-up serves / the same", walls["cut"], walls["files"])
    show_ratio("    the one capture that it is drawn from / the same", walls["one"], walls["files"])
    show("    diff of its two versions", walls["diff"], "s")
    show("    memory, from the files", (each.peak_rss_mib for each in costs["files"]), "MiB")
    show("    memory, from the database", (each.peak_rss_mib for each in costs["hour"]), "MiB")
    return costs["hour"][0].peak_rss_mib


def measure() -> None:
    record_services()
    captures = " ".join(f"{name}.ecap" for name in SERVICES)
    memory: dict[str, list[float]] = {name: [] for name in ("push", *SERVICES)}
    for hosts in HOSTS:
        print(f"{hosts} hosts for an hour at {HZ} Hz")
        output(f"{os.environ['BUILD']}/bench/fleet_simulator fleet {hosts} 60 {START} {HZ} {captures}")
        with two_shards() as database:
            measure_following(database, hosts)
        with two_shards() as database:
            memory["push"].append(measure_push(database, hosts).peak_rss_mib)
            for name in SERVICES:
                memory[name].append(measure_service(database, name))
        shutil.rmtree("fleet")
    for name, (fewer, more) in memory.items():
        show(f"memory at {HOSTS[1]} hosts / at {HOSTS[0]}: {name}", [more / fewer], "x", at_most=1.25)


main(measure)
