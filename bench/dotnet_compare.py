#!/usr/bin/python3
"""The C# compiler from a cold start: how much of it is whole and named, and at what cost."""

import os
from pathlib import Path

from folded import percent_whole
from side_by_side import QUICK, SOURCES, info, interleave, main, output, show

CLASSES = 200 if QUICK else 2500


def write_source() -> None:
    with open("all.cs", "w") as source:
        source.write("using System.Linq; using System.Collections.Generic; using System.Threading.Tasks;\n")
        for number in range(CLASSES):
            source.write(f"""public static class C{number} {{
                public static async Task<List<string>> Sort<T>(List<T> all) where T : notnull =>
                    (await C{(number + 1) % CLASSES}.Sort(all)).Where(text => text.Length > {number})
                        .OrderBy(text => text).Select(text => $"{{text}}{{all.Count}}").ToList();
                public static IEnumerable<int> Count(object limit) {{
                    for (int n = 0; limit switch {{ int most => n < most, _ => false }}; n++) yield return n;
                }} }}\n""")


def compile_all(sdk: Path) -> dict[str, float]:
    references = " ".join(f"-r:{path}" for path in sdk.glob("shared/Microsoft.NETCore.App/*/System*.dll"))
    compiler = next(sdk.glob("sdk/*/Roslyn/bincore/csc.dll"))
    output(f"erecord -q -- {sdk}/dotnet {compiler} -nologo -t:library {references} all.cs")
    found = info()
    used = found["recorder"]
    return {"samples": found["samples"], "whole and named": percent_whole(),
            "cost": 100 * (used["cpu_s"] + used["bpf_cpu_s"]) / found["cpu_s"],
            "memory": (used["peak_rss_bytes"] + used["bpf_map_bytes"]) / 2**20}


def measure() -> None:
    os.environ.update(DOTNET_CLI_TELEMETRY_OPTOUT="1", DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1")
    fetched = output(f"{SOURCES.parent.parent}/scripts/fetch-runtimes.sh dotnet-10").strip()
    write_source()
    runs = interleave({"": lambda: compile_all(Path(fetched) / "dotnet-10/lib/dotnet")}, repeats=3)[""]
    print(f"csc of .NET 10 on {CLASSES} classes, at 99 Hz")
    for part, unit in (("samples", ""), ("whole and named", "%"), ("cost", "%"), ("memory", "MiB")):
        show(f"  {part}", (run[part] for run in runs), unit)


main(measure)
