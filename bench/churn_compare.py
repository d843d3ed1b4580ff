#!/usr/bin/python3
"""The recorder's memory and descriptors after many processes and binaries, and after a tenth."""

import sys

from side_by_side import QUICK, info, main, output, show, show_ratio

BINARIES = 1000
RUNS_OF_EACH = 5 if QUICK else 50


def measure():
    use = output(f"erecord -q -F 999 -- churn {BINARIES} {RUNS_OF_EACH}")
    early_kib, early_descriptors, late_kib, late_descriptors = map(int, use.split())
    if ";last_process;spin" not in output("ereport folded"):
        sys.exit("the last process was not profiled")
    print(f"After {BINARIES * RUNS_OF_EACH} processes from {BINARIES} binaries")
    show("  resident memory after a tenth", [early_kib / 1024], "MiB")
    show("  resident memory after all", [late_kib / 1024], "MiB")
    show("  all / a tenth", [late_kib / early_kib], "x", at_most=1.1)
    show("  descriptors after a tenth", [early_descriptors])
    # Files are closed eight at a time.
    show("  descriptors after all", [late_descriptors], at_most=early_descriptors + 10)
    show("  samples lost", [info()["lost"]["total"]], at_most=0)

    mappings = 20_000 if QUICK else 200_000
    peaks = []
    for count in (mappings // 10, mappings):
        output(f"erecord -q -- oddities remap {count}")
        peaks.append(info()["recorder"]["peak_rss_bytes"] / 2**20)
    print(f"After one process has mapped and unmapped code at {mappings} addresses")
    show("  peak resident memory after a tenth", peaks[:1], "MiB")
    show("  peak resident memory after all", peaks[1:], "MiB")
    show_ratio("  all / a tenth", peaks[1:], peaks[:1], at_most=1.1)


main(measure)
