"""How true the record of memory growth is, and what it costs a program that only faults pages."""
from collections import defaultdict
from json import loads
from pathlib import Path

import meter
from cgroup import Word
from lab import MEGABYTE, Lab
from tables import note_target, print_table, ratios, spread

GROWN_MEGABYTES = 1000
SHARES = {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}


def _recording(lab: Lab, store: Path, growth: str) -> list[Word]:
    return [lab.program, "record", "--store", store, "--memory-growth", growth, "--"]


def _accuracy(lab: Lab) -> None:
    errors = defaultdict(list)
    for _ in range(lab.rounds):
        store = lab.directory()
        lab.run(*_recording(lab, store, "yes"), lab.build / "bench/grow", "shares", GROWN_MEGABYTES)
        top = lab.stacklog("top", "--store", store, "--event", "memory", "--json", "-n", 0)
        found = {row["function"]: row["total_bytes"] for row in loads(top.text())["rows"]}
        for name, share in SHARES.items():
            errors[name].append(100 * abs(found[name] / (share * GROWN_MEGABYTES * MEGABYTE) - 1))
    print_table(f"Growth by function, of {GROWN_MEGABYTES} MB in turns", ["Share", "Error, %"],
                ([f"{SHARES[name]:.0%}", spread(errors[name])] for name in SHARES))
    note_target("Error in bytes of growth, worst of three allocators",
                [max(one_round) for one_round in zip(*errors.values())], "%", most=10)


def _cost(lab: Lab) -> None:
    times = defaultdict(list)
    for _ in range(5):
        for growth in lab.interleaved(["no", "yes"]):
            run = lab.run(*_recording(lab, lab.directory(), growth), lab.build / "bench/grow",
                          "faults")
            times[growth].append(float(run.text()))
    print_table("A program that only faults pages", ["Memory growth", "ns a fault"],
                ([growth, spread(found)] for growth, found in times.items()))
    note_target("Slowdown of a program that only faults pages",
                [100 * (ratio - 1) for ratio in ratios(times["yes"], times["no"])], "%", most=3)


def growth(lab: Lab) -> None:
    _accuracy(lab)
    with meter.without_bpf_time():
        _cost(lab)
