"""Spends its time in one loop, which PyPy compiles without calls or allocation."""

import time


def churn(rounds):
    state = 1
    while rounds:
        state = (state * 31 + rounds) & 0xffffff
        rounds -= 1
    return state


while time.process_time() < 1:
    churn(20000000)
