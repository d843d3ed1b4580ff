"""Reading folded stacks."""

import re
from collections import Counter

from side_by_side import output

Stacks = Counter[tuple[str, ...]]


def read_folded(text: str) -> Stacks:
    stacks: Stacks = Counter()
    for line in text.splitlines():
        frames, count = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";"))] += int(count)
    return stacks


def percent_matching(stacks: Stacks, pattern: str) -> float:
    matching = sum(count for frames, count in stacks.items() if re.search(pattern, ";".join(frames)))
    return 100 * matching / stacks.total()


def percent_whole() -> float:
    lacking = r"\[(incomplete|truncated|unknown \S+ code|jit:)"
    return 100 - percent_matching(read_folded(output("ereport folded")), lacking)
