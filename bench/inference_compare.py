#!/usr/bin/python3
"""What erecord costs a program whose unwind tables were taken out, against the same with them."""

import contextlib
import shutil
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from costs import our_shares
from side_by_side import (QUICK, SOURCES, background, erecord_running, info, interleave, main,
                          output, redis_under_load, show, show_ratio)

FROM_S, UNTIL_S = (1, 4) if QUICK else (3, 33)
LIBRARIES = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH")
FILES = ("/usr/bin/redis-check-rdb", "/usr/bin/sqlite3", LIBRARIES / "libsqlite3.so.0",
         LIBRARIES / "libc.so.6")


def copy_files(folder: str) -> None:
    """Those in `hidden` have no build-id either, by which a debug file might be found."""
    Path(folder).mkdir()
    for file in FILES:
        copy = shutil.copy(file, folder)
        if folder == "hidden":
            output(f"objcopy -R .eh_frame -R .eh_frame_hdr -R .note.gnu.build-id {copy}")


@contextlib.contextmanager
def redis(folder: str) -> Iterator[int]:
    with redis_under_load(f"{folder}/redis-check-rdb", f"LD_LIBRARY_PATH={folder}") as server:
        yield server.pid


@contextlib.contextmanager
def sqlite(folder: str) -> Iterator[int]:
    Path("again.sql").write_text(((SOURCES / "index.sql").read_text() + "DROP TABLE t;\n") * 1000)
    with background(f"env LD_LIBRARY_PATH={folder} {folder}/sqlite3 :memory: '.read again.sql'") as shell:
        yield shell.pid


def cost(service: contextlib.AbstractContextManager[int]) -> dict[str, float]:
    with service as pid, erecord_running(f"-p {pid}") as recorder:
        found = our_shares(pid, recorder, FROM_S, UNTIL_S)
    facts = info()
    used = facts["recorder"]
    return found | {"in all": 1000 * (used["cpu_s"] + used["bpf_cpu_s"]),
                    "memory": used["peak_rss_bytes"] / 2**20,
                    "whole": 100 * facts["stacks"]["complete"] / facts["samples"],
                    "inferred": 100 * facts["inferred_stacks"] / facts["samples"]}


def measure() -> None:
    for folder in ("stated", "hidden"):
        copy_files(folder)
    for service in (redis, sqlite):
        runs = interleave({folder: partial(lambda *how: cost(how[0](how[1])), service, folder)
                           for folder in ("stated", "hidden")}, 3)
        print(f"{service.__name__} at 99 Hz, from second {FROM_S} to {UNTIL_S}")
        for part, unit in (("cost", "%"), ("in all", "ms"), ("memory", "MiB"), ("whole", "%"),
                           ("inferred", "%")):
            for folder, results in runs.items():
                show(f"  tables {folder}: {part}", (run[part] for run in results), unit)
        for part in ("cost", "in all"):
            show_ratio(f"  hidden against stated: {part}", (run[part] for run in runs["hidden"]),
                       (run[part] for run in runs["stated"]), 1.25)


main(measure)
