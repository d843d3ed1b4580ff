#!/usr/bin/python3
"""Checks the product's folders against the arrows that CMake declares (docs/architecture.md)."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PRODUCT = ("bpf", "format", "record", "report")
STAGES = ("record/process", "record/stack", "record/aggregate", "record/output", "record/pipeline")
ALLOWED = (("record/process/live", "record/system/proc"), ("report/import", "record/source/perf_data"))

# Only a registry, and the folders of that name, may say these.
REGISTRIES = ("record/stack/registry.cpp", "bpf/stepping_runtimes.h",
              "bpf/labelling_runtimes.h", "bpf/arch/chosen_arch.h",
              "format/elf/elf_machine.cpp", "report/symbols/runtime_table.h",
              "report/symbols/runtime_table.cpp", "report/symbols/jit_hints.cpp",
              "report/waits/cause_rules.cpp", "report/annotate/instruction_sets.cpp")
NAMES = {
    "python": r"(?i)python",
    "ruby": r"(?i)ruby",
    "perl": r"(?i:\bperl|_perl)|Perl",
    "php": r"(?i)php",
    "go": r'\bGo\b|Go[A-Z]|\bkGo\b|"go"|\bgo(?:::|_(?!to_|build_id))|(?i:goroutine|cgo\b)',
    "jvm": r"(?i:jvm|hotspot)|\bJava\b",
    "dotnet": r"(?i:dotnet|coreclr)|\.NET\b",
    "node": r"\bV8\b|(?i:nodejs)",
    "x86_64": r"(?i)x86|i386|amd64|fsbase|\bk?r[sbi]p\b",
    "arm64": r"(?i)arm64|aarch64",
}
# Released formats name Go: its build id, and "go" as a source of symbols in `info --json`.
EXCEPTIONS = {"go": ("format/elf/elf_identity.cpp", "report/symbols/elf_file.cpp",
                     "report/symbols/store.cpp", "report/symbols/symbolizer.h",
                     "report/symbols/symbolizer.cpp"),
              # These give it as an example of what any program may do.
              "php": ("record/system/regex_syntax.cpp",),
              # A kernel's bug may be one CPU's, as may a kind of symbol.
              "arm64": ("record/source/kernel_bugs.cpp", "format/elf/symbol_table.cpp"),
              "jvm": ("record/session/signals.cpp", "record/stack/perf_map/perf_map_file.cpp",
                      "record/stack/arch/x86_64/inferred_rules.cpp")}
# What comes after the source loops over the event types.
EVENT_WORDS = re.compile(r"(?i)off[-_ ]?cpu|blocked_ns|runnable|\bwaits[_(\"]|[\"._]waits\b|(?-i:\bWait\b)"
                         r"|\"(?:alloc|live)\"")
EVENT_READERS = (*STAGES, "report")
# How waits ended is a table beside the events. Others may pass it on, and files named for it read it.
WAIT_TABLE = re.compile(r"(?:ended|raw|whole|is_of)_waits|waits_text|raw\.waits")

Arrows = dict[str, set[str]]


def read_arrows(path: Path) -> Arrows:
    rows = (line.split() for line in path.read_text().splitlines())
    return {room: set(used) for room, *used in rows}


def is_below(path: str, folders: tuple[str, ...]) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in folders)


def check_arrows(arrows: Arrows) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(arrows).prepare()
    except graphlib.CycleError as error:
        yield "a cycle of rooms: " + " <- ".join(error.args[1])
    for room, used in arrows.items():
        for other in sorted(used):
            if is_below(room, (*STAGES, "report")) and is_below(
                    other, ("bpf", "record/source", "record/session", "record/system/proc")
            ) and (room, other) not in ALLOWED:
                yield f"{room} may not use {other}"


def check_includes(root: Path, file: str, text: str, arrows: Arrows) -> Iterator[str]:
    room = str(Path(file).parent)
    if room not in arrows:
        yield f"{file}: no CMakeLists.txt declares the room {room}"
        return
    for header in re.findall(r'^#include "([^"]+)"', text, re.MULTILINE):
        other = str(Path(header).parent)
        is_generated = not (root / header).exists()
        if other != room and other not in arrows[room] and not is_generated:
            yield f"{file}: includes {header}, but {room} does not use {other}"
    if re.search(r'^#include [<"]bpf/', text, re.MULTILINE) and not is_below(
            file, ("bpf", "record/source")):
        yield f"{file}: includes from bpf/"


def check_names(file: str, text: str) -> Iterator[str]:
    if file not in REGISTRIES:
        for folder, pattern in NAMES.items():
            is_allowed = folder in Path(file).parts or file in EXCEPTIONS.get(folder, ())
            if not is_allowed and (found := re.search(pattern, text)):
                yield f"{file}: says '{found[0]}' outside a folder {folder}/"
    is_reader = is_below(file, EVENT_READERS) and not re.match("report/.*wait", file)
    if is_reader and (found := EVENT_WORDS.search(WAIT_TABLE.sub("", text))):
        yield f"{file}: says '{found[0]}', and should loop over the event types"


def main(root: Path, rooms: Path) -> int:
    arrows = read_arrows(rooms)
    faults = list(check_arrows(arrows))
    for path in sorted(path for top in PRODUCT for path in (root / top).rglob("*")):
        file = str(path.relative_to(root))
        if path.suffix in (".h", ".c", ".cpp"):
            faults += check_includes(root, file, path.read_text(), arrows)
        if path.suffix in (".h", ".c", ".cpp", ".js", ".sql", ".html"):
            faults += check_names(file, path.read_text())
    print(*faults, f"rooms: {len(arrows)}, faults: {len(faults)}", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
