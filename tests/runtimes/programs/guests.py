"""Runs code in subinterpreters, in the way that the argument names."""

import sys
import threading

try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

PRELUDE = f"""
import time
import {interpreters.__name__} as interpreters
def spin(seconds):
    while seconds > 0:
        start = time.thread_time()
        for _ in range(1000):
            pass
        seconds -= min(time.thread_time() - start, 0.0005)
"""
exec(PRELUDE)


def guest(name, body="spin(0.2)"):
    return f"{PRELUDE}\ndef {name}(): {body}\n{name}()"


def run(interpreter, source):
    failure = interpreters.run_string(interpreter, source)
    assert failure is None, failure


def nested():
    """The inner guest is the older one, so the order of their making tells nothing."""
    inner, outer = interpreters.create(), interpreters.create()
    call = f"interpreters.run_string({int(inner)}, {guest('in_inner')!r})"
    run(outer, guest("in_outer", f"spin(0.2); {call}"))
    spin(0.2)


def left(interpreter):
    run(interpreter, guest("in_left"))


def right(interpreter):
    run(interpreter, guest("in_right"))


def lent():
    """This thread makes the guests and goes on with its own work, while others run them."""
    guests = [interpreters.create(), interpreters.create()]
    threads = [threading.Thread(target=f, args=[g]) for f, g in zip([left, right], guests)]
    for thread in threads:
        thread.start()
    spin(0.2)
    for thread in threads:
        thread.join()


def successive():
    """Each guest is like the one before, but for the name of its function."""
    for n in range(10, 22):
        scope = {"run": run}
        exec(f"def caller_{n}(*arguments): run(*arguments)", scope)
        interpreter = interpreters.create()
        scope[f"caller_{n}"](interpreter, guest(f"job_{n}", "spin(0.05)"))
        interpreters.destroy(interpreter)


def back_and_forth():
    """Before 3.12, a callback from C runs in the thread's first state, whoever has made it."""
    callback = "import ctypes; ctypes.CFUNCTYPE(None)(lambda: spin(0.2))()"
    run(interpreters.create(), guest("in_guest", callback))


globals()[sys.argv[1]]()
