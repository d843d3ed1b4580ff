#!/usr/bin/python3
"""Runs clang-tidy on source files, except those that were clean with the very same inputs."""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ["ERECORD_DEV_CACHE"]) / "tidy"
# Older ones run every check over the system's headers too, which takes most of their time.
CLANG_TIDY = "clang-tidy-22"
FLAG_PREFIXES = ("-I", "-D", "-U", "-std=", "-m32", "-pthread")


def run(command):
    return subprocess.run(command, cwd=ROOT, text=True, errors="replace", check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


@functools.cache
def build_commands():
    entries = json.loads((ROOT / "build/compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): entry["command"] for entry in entries}


def flags_for(source):
    """The flags that change what the code means. Those for gcc's code generation are left out."""
    if source in build_commands():
        words = iter(shlex.split(build_commands()[source]))
        flags = []
        for word in words:
            if word in ("-isystem", "-include"):
                flags += [word, next(words)]
            elif word.startswith(FLAG_PREFIXES):
                flags.append(word)
        return flags
    includes = [f"-I{ROOT}", "-isystem", f"{ROOT}/build/generated"]
    if source.name.endswith(".bpf.c"):
        multiarch = run(["gcc", "-print-multiarch"]).stdout.strip()
        return includes + ["-target", "bpf", "-O2", "-g", f"-DBPF_FOR_{os.uname().machine}",
                           "-idirafter", f"/usr/include/{multiarch}"]
    return includes + ["-std=c++20" if source.suffix == ".cpp" else "-std=gnu17"]


@functools.cache
def digest(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@functools.cache
def tool_version():
    return run([CLANG_TIDY, "--version"]).stdout.splitlines()[0]


def cache_entry(source, flags):
    """Named after all that the verdict depends on, but not after where the checkout lies."""
    rule = run(["clang", "-M", "-w", *flags, source])
    if rule.returncode != 0:
        return None
    inputs = shlex.split(rule.stdout.replace("\\\n", " "))[1:]
    configs = (folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT))
    inputs += [config for config in configs if config.exists()]
    key = [tool_version(), str(source), *flags, *map(digest, inputs)]
    return CACHE / hashlib.sha256("\n".join(key).replace(str(ROOT), "").encode()).hexdigest()


def check(source):
    flags = flags_for(source)
    entry = cache_entry(source, flags)
    if entry and entry.exists():
        return "unchanged"
    result = run([CLANG_TIDY, "--quiet", source, "--", *flags])
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
        return "faulty"
    if entry:
        entry.touch()
    return "clean"


def main():
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(check, (Path(name).resolve() for name in sys.argv[1:])))
    counts = (f"{verdicts.count(kind)} {kind}" for kind in ("clean", "unchanged", "faulty"))
    print("clang-tidy:", ", ".join(counts))
    return "faulty" in verdicts


if __name__ == "__main__":
    sys.exit(main())
