"""perf and bpftrace, each with the options that make it cheapest for the job."""
import os
import re
import signal
from collections import Counter
from pathlib import Path

from cgroup import Word
from profilers import Profiler, Reading, watch
from stacks import tally

KERNEL_ADDRESS = re.compile(r"\s*ffff[0-9a-f]{12}\b")


class Perf(Profiler):
    name = "perf -g"
    ready_text = "Events enabled"
    uses_bpf = False
    call_graph = ["-g"]

    def command(self) -> list[Word]:
        # perf says nothing when it starts to sample, unless that is after a delay. Its own dummy
        # event would note every process on the machine, so it is given one that is in scope.
        scope = self.scope.path.name
        return ["perf", "record", "--all-cpus", "--event=dummy,cpu-clock",
                f"--cgroup={scope},{scope}", f"--freq={self.frequency}", *self.call_graph,
                "--delay=1", "--synth=no", "--no-bpf-event", "--no-buildid", "--no-buildid-cache",
                f"--output={self.data}", *self.flags]

    def read(self) -> Reading:
        script = self.lab.run("perf", "script", "--input", self.data, "--no-inline",
                              "--fields=comm,ip,sym")
        samples = Counter(filter(str.strip, script.text().split("\n\n")))
        stacks = (([line.split()[1] for line in sample.strip().splitlines()[1:]
                    if not KERNEL_ADDRESS.match(line)], count) for sample, count in samples.items())
        return Reading(tally(stacks), script.cpu_seconds, self.data.stat().st_size)


class PerfDwarf(Perf):
    name = "perf dwarf -z"
    call_graph = ["--call-graph=dwarf", "-z"]


class Bpftrace(Profiler):
    """It names its stacks as it exits, so that time is part of the recording's."""

    name = "bpftrace"
    ready_text = "sampling"

    def command(self) -> list[Word]:
        program = f"""
            BEGIN {{ printf("sampling\\n"); }}
            profile:hz:{self.frequency} /cgroup == {os.stat(self.scope.path).st_ino}/ {{
                @[comm, kstack, "|", ustack] = count();
            }}"""
        return ["env", "BPFTRACE_CACHE_USER_SYMBOLS=1", "BPFTRACE_MAP_KEYS_MAX=32768",
                "bpftrace", "-B", "line", "-e", program]

    def stop(self) -> None:
        # It overlooks a SIGINT that comes between two polls. Once it has seen one, it stops
        # catching them, and the next would cut its output short.
        for _ in range(10):
            if not self._catches_interrupt():
                break
            self.process.send_signal(signal.SIGINT)
            watch([self], 0.5)
        self.wait_for_exit()

    def _catches_interrupt(self) -> bool:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        caught = int(re.findall(r"SigCgt:\s+(\w+)", status)[0], 16)
        return self.process.poll() is None and bool(caught >> (signal.SIGINT - 1) & 1)

    def read(self) -> Reading:
        entries = re.findall(r", \|, (.*?)\]: (\d+)$", self.output.read_text(errors="replace"),
                             re.DOTALL | re.MULTILINE)
        return Reading(tally(([line.strip().partition("+")[0] for line in stack.splitlines()[1:]],
                              int(count)) for stack, count in entries))
