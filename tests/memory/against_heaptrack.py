"""against_heaptrack.py DATA DATABASE: for heaptrack's five largest sites, how many points our share
of all allocated bytes is off. Stripped code has no names, so a site is the places of its four
innermost calls within their pages."""

import collections
import sqlite3
import sys

DEPTH = 4
PAGE = 4096


def of_heaptrack(path):
    texts, places, traces, kinds = [""], [(0, "")], [(0, 0)], []
    calls = collections.Counter()
    with open(path, errors="replace") as lines:
        for line in lines:
            if line[0] == "s":
                texts.append(line.split(" ", 2)[2])
            elif line[0] in "ita+":
                numbers = [int(word, 16) for word in line.split()[1:]]
                if line[0] == "i":
                    places.append((numbers[0] % PAGE, texts[numbers[2]] if numbers[2:] else ""))
                elif line[0] == "+":
                    calls[numbers[0]] += 1
                else:
                    (traces if line[0] == "t" else kinds).append(numbers)
    sites = collections.Counter()
    for kind, count in calls.items():
        size, trace = kinds[kind]
        site = []
        while trace and len(site) < DEPTH:
            place, trace = traces[trace]
            if site or not places[place][1].startswith("operator new"):
                site.append(places[place][0])
        sites[tuple(site)] += size * count
    return sites


def of_ereport(path):
    database = sqlite3.connect(path)
    sites = collections.Counter()
    for stack, size in database.execute("SELECT stack_id, size_bytes FROM allocations").fetchall():
        frames = database.execute("SELECT address FROM stack_frames WHERE stack_id = ? "
                                  "AND kind = 'native' ORDER BY depth LIMIT ?", (stack, DEPTH))
        sites[tuple(address % PAGE for (address,) in frames)] += size
    return sites


theirs, ours = of_heaptrack(sys.argv[1]), of_ereport(sys.argv[2])
for site, size in theirs.most_common(5):
    share, our_share = 100 * size / theirs.total(), 100 * ours[site] / ours.total()
    print(f"{our_share - share:+.2f} points: {our_share:.2f}% against {share:.2f}% at {site}")
