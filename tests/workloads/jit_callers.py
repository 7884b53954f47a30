"""Spins for the CPU seconds given in each of a loop, recursive calls, and allocation."""

import sys
import time


def loop():
    total = 0
    for i in range(3000000):
        total = (total * 31 + i) & 0xFFFFFF


def recurse(n=24):
    return n if n < 2 else recurse(n - 1) + recurse(n - 2)


def allocate():
    kept = [None] * 50000
    for i in range(500000):
        kept[i % 50000] = [i, kept]


for phase in loop, recurse, allocate:
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:
        phase()
