"""How true the record of waits is, and what its visits cost."""
import json
import os
import time
from collections import defaultdict
from pathlib import Path

import meter
from cgroup import Cgroup, Word
from lab import MEGABYTE, Lab
from profilers import Stacklog
from tables import note_target, print_table, ratios, spread

SHARE_SECONDS = 60
IDLE_THREADS = 2000
# Whole numbers of the default flush interval.
WARM_UP_SECONDS = 11
IDLE_SECONDS = 20
DAY_SECONDS = 24 * 3600
SEGMENTS_A_DAY = 24


def _recording(lab: Lab, store: Path, frequency: int) -> list[Word]:
    return [lab.program, "record", "--store", store, "--wait-frequency", frequency, "--"]


def _shares(lab: Lab) -> None:
    store = lab.directory()
    run = lab.run(*_recording(lab, store, 20), lab.build / "bench/waiter", "five",
                  SHARE_SECONDS * lab.stretch)
    spent = {name: float(seconds) for name, seconds in map(str.split, run.text().splitlines())}
    top = lab.stacklog("top", "--store", store, "--event", "wall", "--thread", "waiter",
                       "--by", "reason", "--json", "-n", 0)
    found = {row["reason"]: 100 * row["self_share"] for row in json.loads(top.text())["rows"]}
    true = {name: 100 * seconds / sum(spent.values()) for name, seconds in spent.items()}
    print_table("Five known waits, at 20 Hz", ["Reason", "By its own clock, %", "Recorded, %"],
                ([name, spread([true[name]]), spread([found[name]])] for name in true))
    note_target("Error in a wait's share, worst of five",
                [max(abs(found[name] - true[name]) for name in true)], " points", most=3)


def _idle_round(lab: Lab) -> tuple[float, float, float]:
    def spent() -> tuple[float, int]:
        return (profiler.cgroup.cpu_seconds(),
                sum(file.stat().st_size for file in profiler.data.iterdir()))

    with Cgroup() as scope:
        scope.start(lab.build / "bench/waiter", "pool", 300, IDLE_THREADS)
        with Stacklog(lab, scope, 49, "--wait-frequency", 1) as profiler:
            time.sleep(WARM_UP_SECONDS)
            cpu_before, segment_bytes = spent()
            time.sleep(IDLE_SECONDS)
            cpu, size = spent()
            profiler.note_memory()
            profiler.stop()
    daily = SEGMENTS_A_DAY * segment_bytes + (size - segment_bytes) * DAY_SECONDS / IDLE_SECONDS
    return 100 * (cpu - cpu_before) / IDLE_SECONDS, daily / MEGABYTE, profiler.peak_bytes / MEGABYTE


def _idle(lab: Lab) -> None:
    shares, sizes, memory = zip(*(_idle_round(lab) for _ in range(lab.rounds)))
    print_table(f"{IDLE_THREADS:,} idle threads, at 1 Hz",
                ["% of a core", "MB a day", "Memory, MB"],
                [[spread(shares), spread(sizes), spread(memory)]])
    note_target("Share of a core for idle threads", shares, "%", most=0.2)
    note_target("Store for idle threads", sizes, " MB a day", most=10)


def _switches(lab: Lab) -> None:
    """Its two threads share one CPU, so that each switch is of the same kind."""
    rates = defaultdict(list)
    for _ in range(3):
        for frequency in lab.interleaved([0, 1]):
            run = lab.run(*_recording(lab, lab.directory(), frequency), "taskset", "-c",
                          max(os.sched_getaffinity(0)), lab.build / "bench/waiter", "switches", 2)
            rates[frequency].append(float(run.text()))
    print_table("A program that only switches context", ["Visits a second", "Switches a second"],
                ([str(frequency), spread(found)] for frequency, found in rates.items()))
    note_target("Slowdown of a program that only switches context",
                [100 * (ratio - 1) for ratio in ratios(rates[0], rates[1])], "%", most=1)


def waits(lab: Lab) -> None:
    with meter.without_bpf_time():
        _shares(lab)
        _idle(lab)
        _switches(lab)
