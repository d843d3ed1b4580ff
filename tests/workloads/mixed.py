"""mixed.py MS: spends that much CPU time in the interpreter and in its C modules."""

import json
import re
import sys
import time
import zlib


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


while time.process_time() * 1000 < int(sys.argv[1]):
    text = json.dumps([{"id": i, "name": f"row {i}"} for i in range(2000)])
    rows = sorted(json.loads(text), key=lambda row: row["name"])
    re.findall(r"row (\d+)", text)
    zlib.compress(text.encode())
    fibonacci(20)
