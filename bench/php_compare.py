#!/usr/bin/python3
"""What erecord costs DokuWiki under php-fpm: without opcache, with it, and with its JIT."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from costs import cost_on_server, cost_without_bpf, show_cost_on_server, show_cost_without_bpf
from side_by_side import QUICK, SOURCES, background, interleave, main, wait_until

PROGRAMS = SOURCES.parent / "php/programs"
WARM_S, FROM_S, UNTIL_S = (1, 1, 4) if QUICK else (5, 3, 33)
MODES = {
    "opcache": "-d zend_extension=opcache",
    "tracing JIT": "-d zend_extension=opcache -d opcache.jit_buffer_size=64M -d opcache.jit=tracing",
    "no opcache": "",
}
LOAD = (f"/usr/bin/python3 {PROGRAMS}/fastcgi.py fpm.sock /usr/share/dokuwiki/doku.php "
        "id=cart&purge=true 75.00")


@contextlib.contextmanager
def wiki(options: str) -> Iterator[int]:
    """Yields its worker."""
    socket = Path("fpm.sock")
    socket.unlink(missing_ok=True)
    with background(f"{PROGRAMS}/wiki.sh {options}") as server:
        wait_until(socket.exists)
        subprocess.run([*LOAD.split(), "1"], check=True)
        # With a second client the worker is never idle.
        with background(LOAD), background(LOAD):
            time.sleep(WARM_S)
            yield int(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text())


def our_cost(options: str) -> dict[str, float]:
    return cost_on_server(wiki(options), FROM_S, UNTIL_S)


def measure() -> None:
    results = interleave({mode: partial(our_cost, options) for mode, options in MODES.items()}, 3)
    for mode, runs in results.items():
        print(f"DokuWiki with {mode} at 99 Hz, from second {FROM_S} to {UNTIL_S}")
        show_cost_on_server(runs)
    print("DokuWiki with opcache")
    show_cost_without_bpf(
        interleave({"": lambda: cost_without_bpf(wiki(MODES["opcache"]), FROM_S, UNTIL_S)}, 3)[""])


main(measure)
