"""Usage: python_calls.py SECONDS [CASE...]. Spends that much CPU time in each kind of call."""

import os
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[1])
NOISE = os.urandom(1 << 18)


def spin(seconds=None):
    end = time.thread_time() + (seconds or SECONDS)
    while time.thread_time() < end:
        for _ in range(20000):
            pass


def warm_up():
    spin()


def inner():
    spin()


def plain():
    inner()


def worker():
    spin()


def second_thread():
    thread = threading.Thread(target=worker)
    thread.start()
    thread.join()


def numbers():
    for number in range(10):
        spin(SECONDS / 10)
        yield number


def generator():
    return list(numbers())


def by_cost(item):
    spin(SECONDS / 10)
    return item


def callback():
    return sorted(range(10), key=by_cost)


class Größe:
    def __init__(self):
        self.計算()

    def 計算(self):
        self.𠮷()

    def 𠮷(self):
        spin(SECONDS / 100)


def non_ascii():
    for _ in range(100):
        Größe()


def unlocked():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        zlib.compress(NOISE)


def first_half():
    for _ in range(20):
        run_once("early")


def second_half():
    for _ in range(20):
        run_once("later")


def run_once(name):
    """Frees each code object before it makes the next, which then gets the same address."""
    scope = {"spin": spin}
    exec(compile(f"def {name}(): spin({SECONDS / 40})", "made.py", "exec"), scope)
    scope.pop(name)()


def reused():
    first_half()
    second_half()


def descend(depth):
    return descend(depth - 1) if depth else spin()


def deep():
    descend(900)


def too_deep():
    sys.setrecursionlimit(5000)
    descend(2000)


def child():
    spin()


def forked():
    if not os.fork():
        child()
        os._exit(0)
    os.wait()


for case in sys.argv[2:]:
    globals()[case]()
