"""Measures this build beside another, such as the last release's. The two take turns in a round."""
import argparse
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import loads
from cgroup import Cgroup
from lab import MEGABYTE, Lab, open_lab
from profilers import Stacklog
from reading_cost import record_mix, synthesize
from recording_cost import RECORDINGS, WORKLOADS, record, side_by_side
from sampling_cost import FRAMES, Case, first_sample_ms, time_samples
from tables import print_table, ratios, spread

Figures = Iterator[tuple[str, float]]


def bpf(lab: Lab) -> Figures:
    for title, load in ("deep", loads.deep("deep", FRAMES - 4)), ("python", loads.python):
        yield f"BPF µs a sample, {title}", time_samples(lab, Case(title, Stacklog, load))[0]


def recordings(lab: Lab) -> Figures:
    for title, (load, seconds, frequency) in RECORDINGS.items():
        cost = record(lab, Stacklog, load, seconds, frequency)
        yield f"All CPU µs a sample, {title}", cost.total_microseconds
        yield f"Bytes a sample, {title}", cost.per_sample(cost.reading.stored_bytes, 1) or 0
        yield f"Peak MB, {title}", cost.peak_bytes / MEGABYTE
        yield f"Whole, %, {title}", cost.reading.tally.whole_percent or 0


def steady(lab: Lab) -> Figures:
    *_, share, peak = side_by_side(lab, WORKLOADS["mix"], [(lab, Stacklog)])[0]
    yield "Percent of a busy core at 49 Hz, mix", share or 0
    yield "Peak MB at 49 Hz, mix", peak or 0


def start(lab: Lab) -> Figures:
    with Cgroup() as scope:
        scope.start(lab.build / "bench/deep", FRAMES, 1, 60_000)
        yield "Start to first sample, ms", first_sample_ms(lab, scope, Stacklog)


def reading(lab: Lab) -> Figures:
    """Each build reads a store that it wrote."""
    store = synthesize(lab, record_mix(lab, Stacklog), 4, 16)
    for words in ["top"], ["top", "--comm", "cc1plus"], ["report"]:
        run = lab.stacklog(*words, "--store", store, "--since", "5h")
        yield f"`{' '.join(words)}` over 4 hours, ms", 1000 * run.seconds
        yield f"`{' '.join(words)}` over 4 hours, MB", run.peak_bytes / MEGABYTE
    shutil.rmtree(store)


MEASURES: dict[str, Callable[[Lab], Figures]] = {
    measure.__name__: measure for measure in (bpf, recordings, steady, start, reading)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="its build folder, with synthetic_store built")
    parser.add_argument("--build", type=Path, default=Path("build"), help="where the programs are")
    parser.add_argument("--rounds", type=int, default=3, help="(default: 3)")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    options = parser.parse_args()

    figures: dict[str, dict[Path, list[float]]] = defaultdict(lambda: defaultdict(list))
    with open_lab(options.build, options.rounds) as ours:
        theirs = replace(ours, program=options.other.resolve() / "stacklog")
        for name in options.only:
            for lab in ours.interleaved([ours, theirs]):
                for title, value in MEASURES[name](lab):
                    figures[title][lab.program].append(value)
    pairs = {title: (by[ours.program], by[theirs.program]) for title, by in figures.items()}
    print_table("Beside another build", ["Measure", "This", "The other", "×"],
                ([title, spread(own), spread(other), spread(ratios(own, other))]
                 for title, (own, other) in pairs.items()))


if __name__ == "__main__":
    main()
