"""What the side-by-side benchmarks share: running programs, interleaving runs, printing figures."""

import contextlib
import json
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

QUICK = bool(os.environ.get("BENCH_QUICK"))
SOURCES = Path(os.environ["SRC"]) / "tests/workloads"
WORKLOADS = Path(os.environ["BUILD"]) / "workloads"
# The two --no options spare perf work that it would do by default.
PERF_RECORD = "perf record --quiet --no-bpf-event --no-buildid-cache -e cpu-clock -o perf.data"


def main(measure):
    """Calls `measure` in a scratch folder, with the workloads on PATH."""
    os.environ["PATH"] = f"{WORKLOADS}:{os.environ['PATH']}"
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory(prefix="erecord-bench-") as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        measure()


def output(command):
    result = subprocess.run(shlex.split(command), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command}: exit {result.returncode}\n{result.stderr}")
    return result.stdout


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_rss_mib: float


def cost(command):
    """Runs the command to its end, and discards its output."""
    # A child's peak RSS starts at its parent's, so a small program has to be the parent.
    timed = ["/usr/bin/time", "-f", "%M", "-o", "peak", *shlex.split(command)]
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, used = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            sys.exit(f"{command}: exit {child.returncode}\n{errors.read()}")
    return Cost(wall_s, used.ru_utime + used.ru_stime, int(Path("peak").read_text()) / 1024)


@contextlib.contextmanager
def background(command):
    """Runs the command, and on leaving ends it and its children."""
    child = subprocess.Popen(shlex.split(command), stdout=subprocess.DEVNULL, process_group=0)
    try:
        yield child
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("gave up waiting for a program to start")
        time.sleep(0.005)


@contextlib.contextmanager
def erecord_running(options):
    """Yields the recorder once it is writing profile.ecap, and on leaving stops it cleanly."""
    capture = Path("profile.ecap")
    capture.unlink(missing_ok=True)
    with background(f"erecord -q {options}") as recorder:
        wait_until(lambda: capture.exists() and capture.stat().st_size > 0)
        yield recorder
        recorder.terminate()
        recorder.wait()


@contextlib.contextmanager
def redis_under_load(binary="/usr/bin/redis-check-rdb", environment=""):
    # One binary serves as both, by the name that it is called.
    Path("redis-server").unlink(missing_ok=True)
    os.symlink(binary, "redis-server")
    Path("socket").unlink(missing_ok=True)
    with background(f"env {environment} ./redis-server --port 0 --unixsocket socket --save ''") as server:
        wait_until(Path("socket").exists)
        with background("redis-benchmark -s socket -q -n 1000000000 -P 16 -r 100000 -t set"):
            time.sleep(0.5)
            yield server


def cpu_s_so_far(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def info(capture="profile.ecap"):
    return json.loads(output(f"ereport info --json {capture}"))


def interleave(runs, repeats):
    """Calls each of the named functions in turn, `repeats` times. Returns their results by name."""
    names = list(runs)
    results = {name: [] for name in names}
    for turn in range(1 if QUICK else repeats):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(runs[name]())
    return results


def show(what, values, unit="", at_most=None):
    """Prints the median, with the least and the greatest value."""
    values = list(values)
    median = statistics.median(values)
    line = f"{what:<64} {median:9.4g} {unit:<5} ({min(values):.4g} to {max(values):.4g})"
    if at_most is not None:
        line = f"{line:<104} at most {at_most:g}: {'holds' if median <= at_most else 'MISSED'}"
    print(line)


def show_ratio(what, ours, theirs, at_most=None):
    """Each ratio is of two runs from the same turn."""
    show(what, (a / b for a, b in zip(ours, theirs, strict=True)), "x", at_most)
