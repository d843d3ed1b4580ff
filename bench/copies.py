"""Copies of a capture that count as recordings of their own, as ereport counts a repeat once."""

import re
import subprocess
from pathlib import Path

from side_by_side import SOURCES

HEADER = b"\x5e\x2a\x4d\x18\x0c\0\0\0ERECORD\n\1\0\0\0"
PROTOC = ["protoc", f"-I{SOURCES.parent.parent}", "format/capture.proto"]


def piped(command: list[str], data: bytes) -> bytes:
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def varint(number: int) -> bytes:
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


class Original:
    def __init__(self, path: str | Path) -> None:
        self.plain = piped(["zstd", "-dq"], Path(path).read_bytes())
        text = piped([*PROTOC, "--decode=ecap.pb.Capture"], self.plain)
        self.recording_id, self.start_unix_ns = (
            int(re.findall(field + rb": (\d+)", text)[0]) for field in (b"recording_id", b"start_unix_ns"))

    def copy(self, path: str, number: int, start_unix_ns: int | None = None) -> None:
        plain = self.plain.replace(self.recording_id.to_bytes(8, "little"), number.to_bytes(8, "little"))
        plain = plain.replace(varint(self.start_unix_ns), varint(start_unix_ns or self.start_unix_ns))
        Path(path).write_bytes(HEADER + piped(["zstd", "-q"], plain))
