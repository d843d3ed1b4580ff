"""Two threads want the interpreter, and two a lock."""
import threading
import time

table = threading.Lock()


def compute():
    end = time.thread_time() + 0.25
    while time.thread_time() < end:
        pass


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
