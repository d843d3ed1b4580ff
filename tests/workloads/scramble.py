"""scramble.py PROGRAM N: writes N copies that still run, with noise in what only tools read."""

import random
import re
import subprocess
import sys
from pathlib import Path

program = Path(sys.argv[1])
image = program.read_bytes()
sections = subprocess.check_output(["readelf", "-SW", program], text=True)

regions = [range(int.from_bytes(image[0x28:0x30], "little"), len(image))]  # the section headers
for name in (".eh_frame", ".eh_frame_hdr", ".note.gnu.build-id"):
    offset, size = re.search(rf"{name} +\w+ +\w+ (\w+) (\w+)", sections).groups()
    regions.append(range(int(offset, 16), int(offset, 16) + int(size, 16)))

for seed in range(int(sys.argv[2])):
    noise = random.Random(seed)
    copy = bytearray(image)
    # Each copy gets its own build-id, so that the recorder has to read it.
    copy[regions[-1][-1]] ^= seed + 1
    region = regions[seed % len(regions)]
    for position in noise.sample(region, max(2, len(region) // 12)):
        copy[position] = noise.choice([0, 0x7F, 0x80, 0xFF, noise.randrange(256)])
    path = Path(f"scrambled-{seed}")
    path.write_bytes(copy)
    path.chmod(0o755)
