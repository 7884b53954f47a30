"""Spins in Python for the CPU seconds given."""

import os
import sys
import time


def hot_loop(rounds):
    total = 0
    for i in range(rounds):
        total = (total * 31 + i) & 0xFFFFFF
    return total


print(os.getpid())
end = time.process_time() + float(sys.argv[1])
while time.process_time() < end:
    hot_loop(3000000)
