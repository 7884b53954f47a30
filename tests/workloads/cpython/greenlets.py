"""Three greenlets, started at different depths of the native stack, are resumed from one loop."""

import time

import greenlet


def leaf():
    for _ in range(50000):
        pass


def worker():
    while True:
        leaf()
        hub.switch()


def start(depth):
    if depth:
        return list(map(start, [depth - 1]))
    workers.append(greenlet.greenlet(worker))
    workers[-1].switch()


def between():
    leaf()


hub, workers = greenlet.getcurrent(), []
for depth in 0, 3, 8:
    start(depth)
while time.process_time() < 0.8:
    for each in workers:
        each.switch()
    between()
