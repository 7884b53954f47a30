"""What every benchmark shares: the built programs, a scratch directory and the options."""
import argparse
import json
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import meter
from cgroup import Word

CPUS = len(os.sched_getaffinity(0))
MEGABYTE = 1 << 20
Item = TypeVar("Item")


@dataclass
class Finished:
    output: Path
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def text(self) -> str:
        return self.output.read_text(errors="replace")


@dataclass
class Lab:
    build: Path
    scratch: Path
    rounds: int
    stretch: float
    program: Path  # The stacklog that is measured. The workloads are always those of `build`.

    def directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def interleaved(self, items: Sequence[Item]) -> Iterator[Item]:
        """Every item once a round. Each round starts one further on, so drift favours none."""
        for start in range(self.rounds):
            for step in range(len(items)):
                yield items[(start + step) % len(items)]

    def run(self, *command: Word) -> Finished:
        """The output lasts until the next call."""
        output, usage = self.scratch / "output", self.scratch / "usage"
        # A child of ours would start with our memory as its peak, so GNU time comes between.
        timed = ["/usr/bin/time", "--format=%M", f"--output={usage}", *map(str, command)]
        with output.open("wb") as out, tempfile.TemporaryFile() as notes:
            began = time.monotonic()
            process = subprocess.Popen(timed, stdout=out, stderr=notes)
            _, status, used = os.wait4(process.pid, 0)
            seconds = time.monotonic() - began
            process.returncode = status
            if status:
                notes.seek(0)
                raise SystemExit(f"bench: {command} failed:\n{notes.read().decode()}")
        return Finished(output, seconds, used.ru_utime + used.ru_stime,
                        int(usage.read_text()) * 1024)

    def stacklog(self, *arguments: Word) -> Finished:
        return self.run(self.program, *arguments)

    def status(self, store: Path) -> Any:
        return json.loads(self.stacklog("status", "--store", store, "--json").text())


def hardware() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    memory = os.sysconf("SC_PHYS_PAGES") * meter.PAGE / (1 << 30)
    kernel = platform.release().partition("-")[0]
    return f"{CPUS} CPUs ({model}), {memory:.0f} GB, Linux {kernel}"


@contextmanager
def open_lab(build: Path, rounds: int = 1, stretch: float = 1) -> Iterator[Lab]:
    # An exit unwinds every `with` block, so no workload or cgroup is left behind.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    meter.enable_bpf_time()
    print(f"{hardware()}; load {os.getloadavg()[0]:.2f} at the start.\n", flush=True)
    # /tmp may be in memory, where a store's syncs would cost nothing.
    with tempfile.TemporaryDirectory(prefix="stacklog-bench-", dir="/var/tmp") as scratch:
        yield Lab(build.resolve(), Path(scratch), rounds, stretch,
                  build.resolve() / "stacklog")


def run_measures(description: str, measures: Mapping[str, Callable[[Lab], None]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("measures", nargs="*", metavar="MEASURE",
                        help=f"any of {', '.join(measures)} (default: all)")
    parser.add_argument("--build", type=Path, default=Path("build"), help="where the programs are")
    parser.add_argument("--rounds", type=int, default=3, help="of each comparison (default: 3)")
    parser.add_argument("--stretch", type=float, default=1,
                        help="multiplies the length of every workload (default: 1)")
    options = parser.parse_args()
    if unknown := set(options.measures) - set(measures):
        parser.error(f"no measure is named {min(unknown)}; there are {', '.join(measures)}")
    if options.rounds < 1 or options.stretch <= 0:
        parser.error("--rounds and --stretch must be above 0")

    with open_lab(options.build, options.rounds, options.stretch) as lab:
        for name in options.measures or measures:
            began = time.monotonic()
            measures[name](lab)
            print(f"bench: {name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
