#!/usr/bin/python3
"""What erecord costs a Mojolicious server under load."""

from costs import cost_on_server, cost_without_bpf, show_cost_on_server, show_cost_without_bpf
from services import under_load
from side_by_side import QUICK, SOURCES, interleave, main

SERVER = (f"/usr/bin/perl {SOURCES.parent}/perl/programs/shop.pl daemon -m production "
          "-l http://127.0.0.1")
FROM_S, UNTIL_S = (1, 4) if QUICK else (3, 33)


def measure() -> None:
    runs = interleave({"bpf": lambda: cost_on_server(under_load(SERVER), FROM_S, UNTIL_S),
                       "perf": lambda: cost_without_bpf(under_load(SERVER), FROM_S, UNTIL_S)}, 3)
    print(f"Mojolicious at 99 Hz, from second {FROM_S} to {UNTIL_S}")
    show_cost_on_server(runs["bpf"])
    show_cost_without_bpf(runs["perf"])


main(measure)
