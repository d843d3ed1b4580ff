#!/usr/bin/python3
"""erecord beside JFR and async-profiler: what each costs Tomcat, and whether they agree on javac.
ASYNC_PROFILER may name a libasyncProfiler.so."""

import contextlib
import json
import os
import re
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from costs import cost_inside, cost_on_server, show_cost_on_server
from folded import Stacks, percent_whole, read_folded
from side_by_side import QUICK, SOURCES, background, interleave, main, output, show, wait_until

ROOT = SOURCES.parent.parent
ASYNC_PROFILER = os.environ.get("ASYNC_PROFILER")
WARM_S, FROM_S, UNTIL_S = (5, 1, 4) if QUICK else (40, 3, 33)
# Only CPU samples, at 100 Hz and as deep as erecord's.
JFR = ("-XX:FlightRecorderOptions:stackdepth=2048 -XX:StartFlightRecording:settings=none,"
       "+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=10ms,filename=peer.jfr")
# The samples in which each peer is at work, with the kernel's delivery of its signals.
SIGNALS = "arch_do_signal_or_restart|rt_sigreturn"
PEERS = {"JFR": (JFR, f"^JFR|;Jfr|;jdk\\.jfr\\.|SR_handler|{SIGNALS}")}
if ASYNC_PROFILER:
    PEERS["async-profiler"] = (
        f"-agentpath:{ASYNC_PROFILER}=start,event=cpu,interval=10ms,collapsed,file=peer.txt",
        f"signalHandler|Profiler::|{SIGNALS}")


@contextlib.contextmanager
def tomcat(options: str = "") -> Iterator[int]:
    log = Path("log")
    log.write_text("")
    with background(f"sh -c 'exec {ROOT}/tests/java/programs/tomcat.sh {options} >log 2>&1'") as server:
        wait_until(lambda: "Server startup" in log.read_text())
        port = re.search(r'Starting ProtocolHandler.*-(\d+)"', log.read_text())[1]
        with background(f"wrk -t1 -c8 -d1h http://127.0.0.1:{port}/cart.jsp"):
            time.sleep(WARM_S)
            yield server.pid


def compare_costs() -> None:
    runs = interleave({"": lambda: cost_on_server(tomcat(), FROM_S, UNTIL_S)}, repeats=3)[""]
    print(f"Tomcat at 99 Hz, after {WARM_S} s of load, from second {FROM_S} to {UNTIL_S}")
    show_cost_on_server(runs)
    for name, (options, pattern) in PEERS.items():
        show(f"  {name}: cost", [cost_inside(tomcat(options), pattern, UNTIL_S - FROM_S)], "%")


def under_main(stacks: Stacks) -> Stacks:
    return Counter({frames: count for frames, count in stacks.items()
                    if "com.sun.tools.javac.Main.main" in frames})


def totals(stacks: Stacks) -> dict[str, float]:
    """Of each Java method, in percent."""
    sums: Counter[str] = Counter()
    for frames, count in stacks.items():
        sums.update(dict.fromkeys(frames, count))
    samples = stacks.total()
    return {name: 100 * count / samples for name, count in sums.items()
            if name.startswith(("com.", "java.", "jdk.", "sun."))}


def read_peer(name: str, jdk: Path) -> Stacks:
    if name != "JFR":
        return read_folded(Path("peer.txt").read_text().replace("/", "."))
    events = json.loads(output(f"{jdk}/bin/jfr print --json --stack-depth 2048 peer.jfr"))
    return Counter(
        tuple(f"{frame['method']['type']['name']}.{frame['method']['name']}".replace("/", ".")
              for frame in event["values"]["stackTrace"]["frames"])
        for event in events["recording"]["events"] if event["type"] == "jdk.ExecutionSample")


def show_differences(peer: str, ours: dict[str, float], theirs: dict[str, float]) -> None:
    for count, most in ((20, 3), (200, None)):
        first = sorted(ours, key=ours.get, reverse=True)[:count]
        points, worst = max((abs(ours[method] - theirs.get(method, 0)), method) for method in first)
        show(f"  {peer}, first {count}: {'.'.join(worst.split('.')[-2:])}", [points], "points", most)


def compare_on_javac() -> None:
    jdk = Path(output(f"{ROOT}/scripts/fetch-runtimes.sh openjdk-21").strip()) / "openjdk-21"
    with zipfile.ZipFile(jdk / "lib/jvm/lib/src.zip") as sources:
        files = [name for name in sources.namelist()
                 if name.startswith("java.xml/") and name.endswith(".java") and "module-info" not in name]
        sources.extractall(members=files)
    Path("files").write_text("\n".join(files))
    javac = f"{jdk}/bin/javac -nowarn -proc:none -d classes --patch-module java.xml=java.xml @files"
    output(f"erecord -q -- {javac}")
    print(f"javac 21 on the {len(files)} files of java.xml")
    show("  whole and named at 99 Hz", [percent_whole()], "%")
    for name, (options, _) in PEERS.items():
        faster = " ".join("-J" + word for word in options.replace("10ms", "2ms").split())
        output(f"erecord -q -F 499 -- {javac} {faster}")
        ours, theirs = under_main(read_folded(output("ereport folded"))), under_main(read_peer(name, jdk))
        show(f"  {name}, samples against erecord's", [theirs.total() / ours.total()], "x")
        show_differences(name, totals(ours), totals(theirs))


def measure() -> None:
    if not ASYNC_PROFILER:
        print("async-profiler: SKIPPED, as ASYNC_PROFILER names no libasyncProfiler.so")
    compare_on_javac()
    compare_costs()


main(measure)
