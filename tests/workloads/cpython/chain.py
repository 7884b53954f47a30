"""Usage: chain.py SECONDS [DEPTH]. Spins in three functions, below that many frames."""

import sys
import time


def inner():
    total = 0
    for number in range(20000):
        total += number
    return total


def middle():
    return inner() + 1


def outer(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        middle()


def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else outer(seconds)


sys.setrecursionlimit(5000)
descend(int(sys.argv[2]) if len(sys.argv) > 2 else 0, float(sys.argv[1]))
