"""What reading runtimes costs: BPF time beside a native stack as deep, and memory with all five."""
import time
from collections import defaultdict
from contextlib import AbstractContextManager

import loads
from call_chains import LANGUAGES, Language
from cgroup import Cgroup
from lab import CPUS, MEGABYTE, Lab
from profilers import Stacklog, watch
from sampling_cost import FREQUENCY, Case, time_samples
from tables import note_target, print_table, spread

# Long enough for a JIT compiler to finish, and for a large runtime's table to be built.
WARM_UP_SECONDS = 4
TOGETHER_SECONDS = 15
# The frames of `deep` that its depth does not count.
OUTER_FRAMES = 4


def _load(languages: list[Language]) -> loads.Load:
    def load(lab: Lab, scope: Cgroup, seconds: float) -> AbstractContextManager[None]:
        return loads.running(scope, seconds, *(each.write(lab.directory()) for each in languages))
    return load


def bpf_time(lab: Lab) -> None:
    rounds = defaultdict(list)
    for language in lab.interleaved(LANGUAGES):
        case = Case(language.runtime, Stacklog, _load([language] * CPUS),
                    warm_up_seconds=WARM_UP_SECONDS)
        own, tally = time_samples(lab, case)
        frames = tally.median_frames
        native, _ = time_samples(
            lab, Case("native", Stacklog, loads.deep("deep", frames - OUTER_FRAMES)))
        rounds[language.runtime].append((frames, own, native, own / native))
    print_table(f"BPF time a sample at {FREQUENCY} Hz: runtimes",
                ["Runtime", "User frames", "µs", "µs for native code as deep", "×"],
                ([runtime, *map(spread, zip(*rows))] for runtime, rows in rounds.items()))
    for runtime, rows in rounds.items():
        note_target(f"BPF time a sample, {runtime}", [ratio for *_, ratio in rows],
                    "× native", most=2)


def _named_percent(lab: Lab, profiler: Stacklog, since: float, language: Language) -> float:
    """Of the samples of its own threads, those that are whole and name its functions."""
    comm = str(language.command(lab.scratch)[0]).rpartition("/")[2]
    folded = lab.stacklog("export", "--store", profiler.data, "--format", "folded",
                          "--thread", comm, "--since", f"@{since:.0f}").text()
    stacks = [line.rpartition(" ") for line in folded.splitlines()]
    named = sum(int(count) for stack, _, count in stacks
                if language.mark in stack and "[truncated]" not in stack)
    return 100 * named / sum(int(count) for _, _, count in stacks)


def together(lab: Lab) -> None:
    peaks, named = [], defaultdict(list)
    seconds = TOGETHER_SECONDS * lab.stretch
    for _ in range(lab.rounds):
        with Cgroup() as scope, Stacklog(lab, scope, 49) as profiler:
            with _load(LANGUAGES)(lab, scope, 2 * WARM_UP_SECONDS + seconds):
                watch([profiler], 2 * WARM_UP_SECONDS)
                since, starting = time.time(), profiler.peak_bytes
                profiler.peak_bytes = 0
                watch([profiler], seconds)
                profiler.stop()
            peaks.append((max(starting, profiler.peak_bytes) / MEGABYTE,
                          profiler.peak_bytes / MEGABYTE))
            for language in LANGUAGES:
                named[language.runtime].append(_named_percent(lab, profiler, since, language))
    print_table("Five runtimes at once, at 49 Hz: memory with maps and helpers",
                ["Peak MB", "MB after warm-up", *(f"{runtime} named, %" for runtime in named)],
                [[*map(spread, zip(*peaks)), *map(spread, named.values())]])
    note_target("Memory with five runtimes, after warm-up", [later for _, later in peaks], " MB",
                most=48)
