"""Spins at the end of many kinds of call chain, and prints its own traceback of each."""

import asyncio
import hashlib
import itertools
import sys
import threading


def report(rounds):
    frames = []
    frame = sys._getframe(1)
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.append(f"{name}|{code.co_filename}|{frame.f_lineno}")
        frame = frame.f_back
    sys.stdout.buffer.write(";".join(reversed(frames)).encode() + b"\n")
    return rounds


def spin():
    # One line, so that every sample of it has the traceback that was printed.
    for _ in itertools.repeat(None, report(3_000_000)): pass


def spin_without_the_lock():
    hashlib.pbkdf2_hmac("sha256", b"word", b"salt", report(100_000))


class Cart:
    def __init__(self):
        spin()

    def total(self):
        def inner():
            spin()

        inner()

    @property
    def size(self):
        spin()


class Light:
    def __init__(self, spins):
        if spins:
            spin()


def through_a_specialized_constructor():
    for turn in range(100):
        Light(turn == 99)


def sort_key(value):
    spin()
    return value


def through_c():
    sorted([1], key=sort_key)


def leaves():
    yield spin()


def branches():
    yield from leaves()


async def waiter():
    await asyncio.sleep(0)
    spin()


async def task():
    await waiter()


def spread_over_lines():
    return max(
        0,
        len(
            [spin()]
        ),
        1,
    )


def steps_backward():
    turns = [0, 1]
    while turns.pop() or spin():
        len(turns)


def in_a_handler():
    try:
        raise KeyError
    except KeyError:
        spin()


def generated(name, file, gap=0):
    scope = {"spin": spin}
    exec(compile(f"def {name}():\n x = 1\n" + "\n" * gap + " spin()\n", file, "exec"), scope)
    scope[name]()


def in_threads():
    # The hasher runs while the main thread holds the lock.
    hasher = threading.Thread(target=spin_without_the_lock)
    hasher.start()
    spin()
    hasher.join()
    spinner = threading.Thread(target=spin)
    spinner.start()
    spinner.join()


def dive(depth):
    return dive(depth - 1) if depth else spin()


def handed_on():
    yield spin()
    yield spin()


def one_of_many(number, barrier):
    barrier.wait()
    if number == 0:
        spin()
    elif number == 1:
        spin()
    else:
        list(branches())


def in_many_threads():
    """Without the GIL they run at once, each in its own copy of the same instructions."""
    barrier = threading.Barrier(4)
    generator = handed_on()
    next(generator)
    threads = [threading.Thread(target=one_of_many, args=[n, barrier]) for n in range(4)]
    threads.append(threading.Thread(target=next, args=[generator]))
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


sys.setrecursionlimit(2000)
cart = Cart()
cart.total()
cart.size
through_a_specialized_constructor()
through_c()
list(branches())
[spin() for _ in "x"]
asyncio.run(task())
spread_over_lines()
steps_backward()
in_a_handler()
generated("after_a_gap", "gap.py", gap=300)
generated("café", "né.py")
generated("合計", "買い物.py")
generated("𠮷田", "🐍.py")
dive(1500)
in_threads()
in_many_threads()
