"""Measures how stacklog's cost grows with its job. docs/performance.md has the method."""
import json
import math
import time
from collections.abc import Callable

import levels
import loads
import reading_cost
from cgroup import Cgroup, Word
from lab import CPUS, MEGABYTE, Lab, run_measures
from profilers import Stacklog, watch
from tables import figure, note_target, print_table, print_targets

BUDGET_MEGABYTES = 64
BACKLOG_MEGABYTES = 16
# 256 cores at 49 Hz.
WANTED_RATE = 12_500


def _run_job(lab: Lab, command: list[Word], frequency: int) -> tuple[float, float, list[str]]:
    """Returns the CPU seconds, the peak megabytes and a row."""
    with Cgroup() as scope, Stacklog(lab, scope, frequency) as profiler:
        scope.start(*command)
        quarters = levels.in_parts(levels.follow(profiler, 0.1), 4)
        bpf_seconds = profiler.bpf_seconds()
        profiler.stop()
        seconds, peak = bpf_seconds + profiler.cgroup.cpu_seconds(), profiler.peak_bytes / MEGABYTE
        status, whole = lab.status(profiler.data), profiler.read().tally.whole_percent
        stacks = lab.stacklog("export", "--store", profiler.data, "--format", "folded").text()
    counts = [status["samples"], sum(status["lost"].values()), status["counters"]["files_read"],
              stacks.count("\n")]
    return seconds, peak, [
        *(f"{count:,}" for count in counts), figure(whole or 0), figure(seconds), figure(peak),
        ", ".join(figure(quarter.megabytes) for quarter in quarters),
        ", ".join(f"{quarter.descriptors:.0f}" for quarter in quarters)]


def _grow(lab: Lab, what: str, count: int, frequency: int,
          command: Callable[[int], list[Word]]) -> None:
    tenth = max(1, round(count * lab.stretch / 10))
    (few_seconds, _, few), (many_seconds, peak, many) = (
        _run_job(lab, command(size), frequency) for size in (tenth, 10 * tenth))
    print_table(f"Ten times the {what}, at {frequency:,} Hz",
                [what.capitalize(), "Samples", "Lost", "Files", "Stacks", "Whole, %", "CPU, s",
                 "Peak MB", "MB by quarter", "Descriptors by quarter"],
                [[f"{tenth:,}", *few], [f"{10 * tenth:,}", *many]])
    note_target(f"CPU for ten times the {what}", [many_seconds / few_seconds], "×", most=10)
    note_target(f"Peak memory with {10 * tenth:,} {what}", [peak], " MB", most=BUDGET_MEGABYTES)


def processes(lab: Lab) -> None:
    # At this rate most processes are met, and have to be described.
    _grow(lab, "processes", 100_000, 1999,
          lambda count: [lab.build / "bench/storm", count, 0, "/bin/true"])


def files(lab: Lab) -> None:
    _grow(lab, "binaries", 2000, 999, lambda count: loads.binaries(lab, count, 0))


def stacks(lab: Lab) -> None:
    _grow(lab, "call paths", 50_000, 1999,
          lambda count: [lab.build / "bench/deep", 30, count, count // 2])


def _flood(lab: Lab, load: loads.Load, is_starved: bool) -> dict[str, float]:
    # The agent and the benchmark take some of the CPUs' time, which is out of scope.
    seconds, frequency = 20 * lab.stretch, math.ceil(1.2 * WANTED_RATE / min(CPUS, 4))
    with Cgroup() as scope, Stacklog(lab, scope, frequency) as profiler:
        with load(lab, scope, seconds):
            began = time.monotonic()
            watch([profiler], seconds / 5)
            for _ in range(2):
                profiler.cgroup.freeze(is_starved)
                watch([profiler], seconds * 2 / 5)
                profiler.cgroup.freeze(False)
                watch([profiler], 0.05)
            scope.freeze(True)
            seconds, ticks = time.monotonic() - began, scope.cpu_seconds() * frequency
            profiler.stop()
        status = lab.status(profiler.data)
        top = json.loads(lab.stacklog("top", "--store", profiler.data, "--json").text())
        stored, lost = status["samples"], sum(status["lost"].values())
        return {"Stored a second": stored / seconds, "Lost": lost,
                "Lost as `top` says, %": 100 * top["quality"]["lost"],
                "Stored and lost, % of ticks": 100 * (stored + lost) / ticks,
                "Whole, %": profiler.read().tally.whole_percent or 0,
                "Agent, % of a core": 100 * profiler.cgroup.cpu_seconds() / seconds,
                "Peak MB": profiler.peak_bytes / MEGABYTE}


def rate(lab: Lab) -> None:
    free, starved = _flood(lab, loads.mix, False), _flood(lab, loads.mix, True)
    print_table("The mix at the rate of 256 cores", ["Agent", *free],
                [["running freely", *map(figure, free.values())],
                 ["frozen twice, until its ring overflows", *map(figure, starved.values())]])
    note_target("Samples stored a second", [free["Stored a second"]], "", least=WANTED_RATE)
    note_target("Samples lost at that rate", [free["Lost"]], "", most=0)
    note_target("Samples counted as lost past capacity", [starved["Lost"]], "", least=1)
    note_target("Ticks accounted for past capacity", [starved["Stored and lost, % of ticks"]], "%",
                least=97)
    note_target("Extra memory past capacity", [starved["Peak MB"] - free["Peak MB"]], " MB",
                most=BACKLOG_MEGABYTES)


if __name__ == "__main__":
    run_measures(__doc__, {"processes": processes, "files": files, "stacks": stacks, "rate": rate,
                           "history": reading_cost.history})
    print_targets("Bounds")
