"""Writes a small perf.data of each kind."""

from pathlib import Path

import writer as w

PROGRAM = "/usr/bin/true"
CODE = 0x5555_0000_2000


def recording(call_graph, arch="x86_64"):
    events = [w.Event("cpu-clock", call_graph=call_graph, arch=arch),
              w.Event("page-faults", config=w.PAGE_FAULTS, call_graph=call_graph, arch=arch)]
    file = w.File(events, arch=arch, build_ids={PROGRAM: w.build_id(PROGRAM), w.KERNEL: b"k" * 20})
    file.kernel_map(w.KERNEL + "_text", w.TEXT, 1 << 24)
    file.kernel_map("/lib/modules/a-b.ko.xz", w.TEXT + (1 << 30), 4096)
    file.kernel_symbol(1, "bpf_prog_1_a", w.TEXT + (1 << 29), 64)
    file.name(1, 7, "app", is_exec=True)
    file.map(2, 7, PROGRAM, CODE, 0x4000, 0x2000)
    file.map(2, 7, "//anon", 0x7000_0000, 4096, 0)
    file.fork(3, 8, 7)
    for time in range(4, 8):
        stack = [CODE + 0x400 * time, CODE + 0x321, 0x7000_0010]
        file.sample(time, 7 + time % 2, stack, event=time // 2 % 2,
                    kernel=[w.TEXT + 5, w.TEXT + (1 << 30) + 9, w.TEXT + (1 << 29) + 1][:time - 4],
                    words=stack[1:] * 3)
    file.lost(8, 3)
    file.exit(9, 8)
    file.sample(7_000_000_000, 7, [CODE + 0x500])
    return file


for graph in (None, "fp", "dwarf", "lbr"):
    Path(f"file-{graph}").write_bytes(recording(graph).as_file())
Path("arm64").write_bytes(recording("fp", "aarch64").as_file())
Path("pipe").write_bytes(recording("dwarf").as_pipe())
for framing in (w.COMPRESSED, w.COMPRESSED2):
    Path(f"packed-{framing}").write_bytes(recording("fp").packed(framing).as_file())
