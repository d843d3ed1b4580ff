"""forks.py MS COMMAND... forks a child, which spins for so long and then runs the command."""

import os
import sys
import time


def in_child():
    seconds = int(sys.argv[1]) / 1000
    while seconds > 0:
        start = time.process_time()
        for _ in range(1000):
            pass
        seconds -= min(time.process_time() - start, 0.001)


if os.fork() == 0:
    in_child()
    os.execvp(sys.argv[2], sys.argv[2:])
os.wait()
