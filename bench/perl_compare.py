#!/usr/bin/python3
"""What erecord costs a Mojolicious server under load."""

from costs import our_shares
from folded import percent_whole
from services import under_load
from side_by_side import QUICK, SOURCES, erecord_running, info, interleave, main, show

SERVER = (f"/usr/bin/perl {SOURCES.parent}/perl/programs/shop.pl daemon -m production "
          "-l http://127.0.0.1")
FROM_S, UNTIL_S = (1, 4) if QUICK else (3, 33)
# Each with its unit, and the most that it may be.
PARTS = {"cost": ("%", 0.5), "recorder": ("%", None), "BPF": ("%", None), "memory": ("MiB", 64),
         "whole and named": ("%", None)}


def our_cost() -> dict[str, float]:
    with under_load(SERVER) as pid, erecord_running(f"-p {pid}") as recorder:
        shares = our_shares(pid, recorder, FROM_S, UNTIL_S)
    used = info()["recorder"]
    return {**shares, "memory": (used["peak_rss_bytes"] + used["bpf_map_bytes"]) / 2**20,
            "whole and named": percent_whole()}


def measure() -> None:
    runs = interleave({"erecord": our_cost}, repeats=3)["erecord"]
    print(f"Mojolicious at 99 Hz, from second {FROM_S} to {UNTIL_S}")
    for part, (unit, most) in PARTS.items():
        show(f"  erecord: {part}", (run[part] for run in runs), unit, most)


main(measure)
