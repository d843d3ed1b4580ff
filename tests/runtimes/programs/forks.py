"""forks.py MS COMMAND... forks a child, which spins for so long and then runs the command."""

import os
import sys
import time


def in_child():
    end = time.process_time() + int(sys.argv[1]) / 1000
    while time.process_time() < end:
        pass


if os.fork() == 0:
    in_child()
    os.execvp(sys.argv[2], sys.argv[2:])
os.wait()
