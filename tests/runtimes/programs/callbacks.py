"""Has C call a tiny function all the time, so that many samples meet a loop as it starts or ends."""

import time


def key(value):
    return value


def work():
    values = list(range(1000))
    end = time.process_time() + 1
    while time.process_time() < end:
        sorted(values, key=key)


work()
