"""How long questions take: a report beside perf's, and `top` over long synthetic stores."""
import shutil
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import loads
from cgroup import Cgroup, Word
from lab import CPUS, MEGABYTE, Finished, Lab
from peers import Perf
from profilers import Profiler, Stacklog
from tables import note_target, print_table, ratios, spread

SAMPLES = 40_000
RECORDED_SECONDS = 5


def record_mix(lab: Lab, kind: type[Profiler]) -> Path:
    seconds = RECORDED_SECONDS * lab.stretch
    frequency = SAMPLES // RECORDED_SECONDS // min(CPUS, 4)
    with Cgroup() as scope, kind(lab, scope, frequency) as profiler:
        with loads.mix(lab, scope, seconds):
            time.sleep(seconds)
            profiler.stop()
        return profiler.data.rename(lab.directory() / "data")


def _time(lab: Lab, title: str, commands: dict[str, list[Word]]) -> list[list[Finished]]:
    runs = defaultdict(list)
    for name in lab.interleaved(list(commands)):
        runs[name].append(lab.run(*commands[name]))
    print_table(title, ["Command", "Wall, ms", "CPU, ms", "Peak MB"], (
        [name, *map(spread, zip(*((1000 * run.seconds, 1000 * run.cpu_seconds,
                                   run.peak_bytes / MEGABYTE) for run in runs[name])))]
        for name in commands))
    return [runs[name] for name in commands]


def _slowdown(runs: list[Finished], bases: list[Finished]) -> list[float]:
    return ratios((run.seconds for run in runs), (run.seconds for run in bases))


def report(lab: Lab) -> None:
    data, store = record_mix(lab, Perf), lab.directory()
    script = lab.run("perf", "script", "--input", data, "--no-inline").output
    lab.stacklog("import", "--format", "perf-script", "--store", store,
                 script.rename(data.with_name("script")))
    samples = lab.status(store)["samples"]
    theirs, ours = _time(lab, f"A report on the same {samples:,} samples of perf -g", {
        "`perf report --stdio`": ["perf", "report", "--stdio", "--no-inline", "--input", data],
        "`stacklog report`": [lab.program, "report", "--store", store]})
    note_target("Speed of `report`", _slowdown(theirs, ours), "× perf", least=10)


def synthesize(lab: Lab, recorded: Path, hours: int, cores: int) -> Path:
    store = lab.directory()
    lab.run(lab.program.with_name("synthetic_store"), recorded, store, hours, cores)
    return store


def _top(lab: Lab, store: Path, *arguments: Word) -> list[Word]:
    return [lab.program, "top", "--store", store, *arguments]


def day(lab: Lab) -> None:
    hours = max(1, round(24 * lab.stretch))
    store = synthesize(lab, record_mix(lab, Stacklog), hours, 16)
    samples, size = map(lab.status(store).get, ["samples", "bytes"])
    whole = _top(lab, store, "--since", f"{hours + 1}h")
    title = f"{hours} synthetic hours of 16 busy cores: {samples:,} samples, {size >> 20:,} MB"
    runs, *_ = _time(lab, title, {
        "`top`": whole, "`top --comm cc1plus`": [*whole, "--comm", "cc1plus"]})
    shutil.rmtree(store)
    note_target(f"`top` over {hours} hours", [run.seconds for run in runs], " s", most=1)
    note_target("Its memory", [run.peak_bytes / MEGABYTE for run in runs], " MB", most=200)


def history(lab: Lab) -> None:
    recorded, weeks = record_mix(lab, Stacklog), max(11, round(14 * 24 * lab.stretch))
    stores = {hours: synthesize(lab, recorded, hours, 1) for hours in (1, 10, weeks)}
    commands = {}
    for hours in 1, 10, weeks:
        commands[f"`top`, all of {hours} h"] = _top(lab, stores[hours], "--since", f"{hours + 2}h")
    for hours in 1, weeks:
        end = datetime.fromisoformat(lab.status(stores[hours])["until"]).timestamp()
        commands[f"`top`, one minute of {hours} h"] = _top(
            lab, stores[hours], "--at", f"@{end - 1800:.0f}", "--for", "1m")
    one, ten, _, short, long = _time(lab, "Longer synthetic stores of one busy core", commands)
    note_target("Time of `top` for ten times the hours", _slowdown(ten, one), "×", most=10)
    note_target(f"A minute of {weeks} hours", _slowdown(long, short), "× that of one", most=1.5)
