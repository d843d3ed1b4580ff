"""alternates.py MS [DEPTH] takes turns at two checksums, each for some tens of microseconds."""

import sys
import time
import zlib

DATA = bytes(50_000)


def by_adler():
    zlib.adler32(DATA)


def by_crc():
    zlib.crc32(DATA)


def work(depth):
    if depth > 0:
        return work(depth - 1)
    end = time.process_time() + int(sys.argv[1]) / 1000
    while time.process_time() < end:
        for _ in range(20):
            by_adler()
            by_crc()


sys.setrecursionlimit(100_000)
work(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
