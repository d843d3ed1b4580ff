"""Writes the kinds of perf.data that no perf can record here: other CPUs, branches, newer framing."""

import re
import struct
import subprocess
from dataclasses import dataclass

KERNEL = "[kernel.kallsyms]"
TEXT = 0xFFFF_FFFF_A123_0000
CPU_CLOCK, PAGE_FAULTS = 0, 2
COMPRESSED, COMPRESSED2 = 81, 83
IP, TID, TIME, CALLCHAIN, PERIOD, BRANCHES, REGS, STACK, IDENTIFIER = (
    1 << bit for bit in (0, 1, 2, 5, 8, 11, 12, 13, 16))
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
# perf's numbers of the registers that are sampled, and of the pc, sp, frame pointer and link.
REGISTERS = {"x86_64": ([*range(12), *range(16, 24)], 8, 7, 6, None),
             "aarch64": (list(range(33)), 32, 31, 29, 30)}
SP = 0x7FFC_0000_0000
START_NS = 5_000_000_000


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    return text.encode().ljust((len(text.encode()) // 8 + 1) * 8, b"\0")


def counted(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True, check=True)
    return bytes.fromhex(re.search(r"Build ID: (\w+)", notes.stdout)[1])


@dataclass
class Event:
    name: str
    type: int = 1
    config: int = CPU_CLOCK
    call_graph: str | None = None
    arch: str = "x86_64"
    period: int = 1_000_000
    counts_losses: bool = False

    def registers(self):
        numbers, *_, link = REGISTERS[self.arch]
        return {"dwarf": numbers, "fp": [link] if link else []}.get(self.call_graph, [])

    def fields(self):
        extra = {None: 0, "fp": CALLCHAIN, "dwarf": CALLCHAIN | STACK, "lbr": CALLCHAIN | BRANCHES}
        return (IDENTIFIER | IP | TID | TIME | PERIOD | extra[self.call_graph] |
                (REGS if self.registers() else 0))

    def attributes(self):
        sample_id_all, no_user_chain = 1 << 18, 1 << 22
        flags = sample_id_all | (no_user_chain if self.call_graph == "dwarf" else 0)
        user_call_stack = 1 | 1 << 11 if self.call_graph == "lbr" else 0
        return struct.pack("<II5Q24x2QI", self.type, 128, self.config, self.period, self.fields(),
                           self.counts_losses << 4, flags, user_call_stack,
                           sum(1 << number for number in self.registers()), 1024).ljust(128, b"\0")


class File:
    """Times count from the start. An event's id is its index plus 100."""

    def __init__(self, events, arch="x86_64", build_ids=None):
        self.events, self.arch, self.build_ids = events, arch, build_ids or {}
        self.data, self.command = b"", "record"

    def side(self, kind, time, pid, body, misc=0):
        trailer = struct.pack("<ii", pid, pid) + words(time and START_NS + time, 100)
        self.data += record(kind, body + trailer, misc)

    def kernel_map(self, path, start, size):
        offset = start if path.startswith(KERNEL) else 0
        self.side(1, 0, 0, struct.pack("<ii", -1, 0) + words(start, size, offset) + padded(path), 1)

    def kernel_symbol(self, time, name, start, size):
        self.side(17, time, 0, struct.pack("<QIHH", start, size, 1, 0) + padded(name))

    def name(self, time, pid, name, is_exec=False):
        self.side(3, time, pid, struct.pack("<ii", pid, pid) + padded(name), is_exec << 13)

    def map(self, time, pid, path, start, size, offset, inode=1):
        self.side(10, time, pid, struct.pack("<ii6QII", pid, pid, start, size, offset, 0, inode, 0,
                                             5, 2) + padded(path), 2)

    def fork(self, time, pid, parent):
        self.side(7, time, pid, struct.pack("<4iQ", pid, parent, pid, parent, START_NS + time))

    def exit(self, time, pid):
        self.side(4, time, pid, struct.pack("<4iQ", pid, 1, pid, 1, START_NS + time))

    def lost(self, time, count, event=0):
        self.side(2, time, 0, words(100 + event, count))

    def sample(self, time, pid, stack, event=0, kernel=(), link=0, frame=SP, words=()):
        """`stack` is leaf first. With `dwarf` only its leaf is used, and `words` lie from sp up."""
        self.data += self.make_sample(time, pid, stack, event, kernel, link, frame, words)

    def make_sample(self, time, pid, stack, index, kernel, link, frame, memory):
        event = self.events[index]
        body = (words(100 + index, (kernel or stack)[0]) + struct.pack("<ii", pid, pid) +
                words(START_NS + time, event.period))
        if event.call_graph:
            chain = [CONTEXT_KERNEL, *kernel] if kernel else []
            user = {"fp": [CONTEXT_USER, *stack], "lbr": [CONTEXT_USER, stack[0]]}
            chain += user.get(event.call_graph, [])
            body += words(len(chain), *chain)
        if event.call_graph == "lbr":
            body += words(len(stack) - 1)
            body += b"".join(words(call, target, 0) for call, target in zip(stack[1:], stack))
        if event.registers():
            values = dict(zip(REGISTERS[event.arch][1:], (stack[0], SP, frame, link)))
            body += words(2, *(values.get(number, 0) for number in event.registers()))
        if event.call_graph == "dwarf":
            body += words(1024) + words(*memory).ljust(1024, b"\0") + words(8 * len(memory))
        return record(9, body, 1 if kernel else 2)

    def packed(self, framing):
        self.data = pack(self.data, framing)
        return self

    def features(self):
        ids = [record(0, struct.pack("<i20sB3x", -1, value, len(value)) + padded(path),
                      1 << 15 | (1 if path == KERNEL or ".ko" in path else 2))
               for path, value in self.build_ids.items()]
        names = [event.attributes() + struct.pack("<I", 1) + counted(event.name) + words(100 + index)
                 for index, event in enumerate(self.events)]
        return {2: b"".join(ids), 3: counted("elsewhere"), 4: counted("6.0.0"), 6: counted(self.arch),
                11: struct.pack("<I", 1) + counted(self.command),
                12: struct.pack("<II", len(names), 128) + b"".join(names)}

    def as_file(self):
        count = len(self.events)
        ids = words(*range(100, 100 + count))
        table = b"".join(event.attributes() + words(104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        data_at = 104 + len(ids) + len(table)
        features = self.features()
        places, at = b"", data_at + len(self.data) + 16 * len(features)
        for feature in features.values():
            places += words(at, len(feature))
            at += len(feature)
        return (b"PERFILE2" + words(104, 144, 104 + len(ids), len(table), data_at, len(self.data), 0,
                                    0, sum(1 << number for number in features), 0, 0, 0) +
                ids + table + self.data + places + b"".join(features.values()))

    def as_pipe(self):
        events = [record(64, event.attributes() + words(100 + index))
                  for index, event in enumerate(self.events)]
        features = [record(80, words(number) + body) for number, body in self.features().items()]
        return b"PERFILE2" + words(16) + b"".join(events + features) + self.data


def frame_packed(piece, framing):
    if framing == COMPRESSED:
        return record(framing, piece)
    return record(framing, words(len(piece)) + piece + b"\0" * (-len(piece) % 8))


def pack(data, framing, piece_bytes=301):
    """One zstd stream, in pieces that end anywhere."""
    stream = subprocess.run(["zstd", "-qc"], input=data, capture_output=True, check=True).stdout
    return b"".join(frame_packed(stream[at:at + piece_bytes], framing)
                    for at in range(0, len(stream), piece_bytes))


def reframe(pipe):
    """A real recording in pipe mode, with its compressed records as perf 6.16 frames them."""
    result, at = bytearray(pipe[:16]), 16
    while at < len(pipe):
        kind, _, size = struct.unpack_from("<IHH", pipe, at)
        body = pipe[at + 8:at + size]
        if kind == COMPRESSED:
            half = len(body) // 2
            result += frame_packed(body[:half], COMPRESSED2) + frame_packed(body[half:], COMPRESSED2)
        else:
            result += pipe[at:at + size]
        at += size
    return bytes(result)
