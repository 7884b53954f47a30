"""Usage: spin.py SECONDS. It imports only built-in modules, as the guest has no others."""

import sys
import time


def inner():
    for _ in range(10000):
        pass


def outer(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        inner()


outer(float(sys.argv[1]))
