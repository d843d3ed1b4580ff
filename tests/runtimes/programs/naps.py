"""Waits in a thread, and prints its own traceback of that."""

import sys
import threading
import time
import traceback


def report(seconds):
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(1))][::-1]
    names = [getattr(frame.f_code, "co_qualname", frame.f_code.co_name) for frame in frames]
    print(";".join(f"{n}|{f.f_code.co_filename}|{f.f_lineno}" for n, f in zip(names, frames)))
    return seconds


def nap():
    time.sleep(report(0.05))


time.sleep(0.1)
napper = threading.Thread(target=nap)
napper.start()
napper.join()
