"""Real services under load. Each is a context that yields the pid which does the work."""

import contextlib
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from side_by_side import SOURCES, background, redis_under_load, wait_until

PROGRAMS = SOURCES.parent / "runtimes/programs"
# Each takes --rate, --duration and --pid, and writes folded stacks to rival.txt.
RIVALS = {
    "py-spy": "py-spy record --native --format raw -o rival.txt",
    "rbspy": "rbspy record --silent --format collapsed --file rival.txt --raw-file raw.gz",
}


@contextlib.contextmanager
def under_load(command: str) -> Iterator[int]:
    """The server listens on a loopback port of its own choice, and says which."""
    log = Path("log")
    log.write_text("")
    with background(f"sh -c 'exec {command} >log 2>&1'") as server:
        find_port = lambda: re.search(r"127\.0\.0\.1:([1-9]\d*)", log.read_text())
        wait_until(find_port)
        load = f"/usr/bin/python3 {PROGRAMS}/load.py {find_port()[1]}"
        subprocess.run([*load.split(), "3"], check=True)
        workers = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
        # With a second client the server is never idle, so all profilers take as many samples.
        with background(load), background(load):
            yield int(workers[0]) if workers else server.pid


def django() -> contextlib.AbstractContextManager[int]:
    return under_load(f"/usr/bin/python3 -B -m gunicorn -b 127.0.0.1:0 --pythonpath {PROGRAMS} shop")


def rails() -> contextlib.AbstractContextManager[int]:
    return under_load(
        f"/usr/bin/puma -e production -t 1:1 -b tcp://127.0.0.1:0 {PROGRAMS}/shop.ru")


@contextlib.contextmanager
def redis() -> Iterator[int]:
    with redis_under_load() as server:
        yield server.pid


@contextlib.contextmanager
def gcc_loop() -> Iterator[int]:
    with background(f"launch repeat 50000 gcc -O2 -D_GNU_SOURCE -c {SOURCES}/launch.c") as loop:
        yield loop.pid
