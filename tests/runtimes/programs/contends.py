"""Two threads want the interpreter, and two a lock."""
import random
import threading
import time

table = threading.Lock()


def compute():
    end = time.thread_time() + 0.25
    while time.thread_time() < end:
        # One call keeps the lock, so that the other's wait is ended by this and not by its timer.
        sum(range(random.randrange(1_500_000)))


def look_up():
    with table:
        pass


def run_all(*threads):
    for thread in threads:
        thread.start()
    return threads


def rebuild():
    with table:
        waiters = run_all(threading.Thread(target=look_up))
        time.sleep(0.3)
    return waiters


def main():
    # The recorder has to find the interpreter first.
    time.sleep(0.3)
    for thread in run_all(threading.Thread(target=compute), threading.Thread(target=compute)):
        thread.join()
    for thread in rebuild():
        thread.join()


main()
