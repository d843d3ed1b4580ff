#!/usr/bin/python3
"""Compares `ereport symbolize` with llvm-symbolizer on random code addresses of one ELF file.

Prints the share of addresses whose inline chain, files and lines are equal, and on standard error
the kinds of difference with examples. Another name of the same address counts as equal.
"""

import argparse
import collections
import json
import random
import subprocess
import sys

LLVM = ["llvm-symbolizer-19", "--output-style=JSON", "--no-demangle", "--no-debuginfod"]


def run(command, text=""):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def random_addresses(path, count):
    """Distinct addresses in .text, as lines of text."""
    for line in run(["llvm-readelf-19", "-SW", path]).splitlines():
        fields = line.partition("]")[2].split()
        if fields[:1] == [".text"]:
            start, size = int(fields[2], 16), int(fields[4], 16)
            chosen = random.Random(1).sample(range(start, start + size), min(count, size))
            return "".join(f"{address:#x}\n" for address in chosen)
    sys.exit(f"{path} has no .text")


def addresses_by_name(paths):
    found = collections.defaultdict(set)
    for path in paths:
        for table in ([], ["-D"]):
            for line in run(["llvm-nm-19", "--defined-only", *table, path]).splitlines():
                address, _, name = line.split(" ", 2)
                found[name.partition("@")[0]].add(address)
    return found


def difference(ours, theirs, aliases):
    """The kind of difference between two lists of (name, file, line), or None."""
    if len(ours) != len(theirs):
        return "only llvm names it" if not ours else "only we name it" if not theirs else "depth"
    for (name, *place), (their_name, *their_place) in zip(ours, theirs):
        their_name = their_name.partition("@")[0]
        if name != their_name and not aliases[name] & aliases[their_name]:
            return "name"
        # Without a line, llvm takes a file from the symbol table.
        if place != their_place and (place[0] or their_place[1]):
            return "place"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--debug-file", help="for llvm, which ignores the symbol table of one it finds")
    parser.add_argument("--addresses", action="store_true", help="only print the addresses")
    options = parser.parse_args()

    addresses = random_addresses(options.file, options.count)
    if options.addresses:
        print(addresses, end="")
        return
    aliases = addresses_by_name(filter(None, [options.file, options.debug_file]))
    our_lines = run(["ereport", "symbolize", "--json", "-e", options.file], addresses)
    their_lines = run([*LLVM, "-e", options.debug_file or options.file], addresses)

    kinds = collections.Counter()
    inlined = 0
    for our_line, their_line in zip(our_lines.splitlines(), their_lines.splitlines(), strict=True):
        answer = json.loads(our_line)
        ours = [(f["mangled"], f["file"], f["line"]) for f in answer["frames"]]
        theirs = [
            (f["FunctionName"], f["FileName"], f["Line"])
            for f in json.loads(their_line)["Symbol"]
            if f["FunctionName"]
        ]
        kind = difference(ours, theirs, aliases)
        kinds[kind] += 1
        inlined += kind is None and len(ours) > 1
        if kind and kinds[kind] <= 3:
            print(f"{kind}: {answer['address']}\n  ours {ours}\n  llvm {theirs}", file=sys.stderr)
    total = sum(kinds.values())
    equal = kinds.pop(None, 0)
    print(dict(kinds), file=sys.stderr)
    print(f"addresses {total} equal {equal} inlined {inlined}")


main()
