#!/usr/bin/python3
"""One minute out of a day's folder of rotated captures, beside that minute's file alone."""

import os
import shutil
import time
from functools import partial

import services
from copies import Original
from side_by_side import QUICK, cost, interleave, main, output, show, show_ratio

MIDNIGHT = 1_798_156_800
FILES = 1440
ASKED = 14 * 60 + 3


def name_of(minute: int) -> str:
    return time.strftime("day/box-%Y%m%dT%H%M%S.000Z.ecap", time.gmtime(MIDNIGHT + 60 * minute))


def wall_s(arguments: str) -> float:
    return cost(f"ereport -o /dev/null {arguments}").wall_s


def measure() -> None:
    os.environ["TZ"] = "UTC"
    for name, service in ("redis", services.redis), ("Rails", services.rails):
        with service() as pid:
            output(f"erecord -q -p {pid} --duration {5 if QUICK else 59.9}")
        # A day of that one minute.
        original = Original("profile.ecap")
        shutil.rmtree("day", ignore_errors=True)
        os.mkdir("day")
        for minute in range(FILES):
            original.copy(name_of(minute), minute, (MIDNIGHT + 60 * minute) * 10**9)
        ways = {"its file alone": name_of(ASKED),
                "a minute that one file holds": "day --from 14:03 --to 14:04",
                "a minute across two files": "day --from 14:03:03 --to 14:04:03"}
        alone, *others = interleave({way: partial(wall_s, ways[way]) for way in ways}, repeats=9).items()
        print(f"{FILES} minutes of {name}")
        show(f"  {alone[0]}", alone[1], "s")
        for way, times in others:
            show_ratio(f"  {way} / that", times, alone[1], at_most=3)


main(measure)
