"""Growth of resident memory, by stack."""

import os
import signal
import subprocess

import pytest

from spinners import start_recorder, status
from support import wait_for

MIB = 1 << 20
GROWTH = ["--memory-growth", "yes"]


@pytest.fixture(scope="module")
def grow(workload):
    return workload("grow.c", "-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls",
                    "-pthread")


def grown(store):
    """MiB in all, and under each function."""
    top = store.top("--event", "memory")
    return top["bytes"] / MIB, {row["function"]: row["total_bytes"] / MIB for row in top["rows"]}


def test_three_allocators_get_their_bytes(grow, record):
    """Each of 20 turns misplaces under a step at both its ends, and the errors average out."""
    store = record(grow, "shares", 200, flags=GROWTH)
    whole, functions = grown(store)
    assert whole == pytest.approx(200, rel=0.03)
    assert functions["sixty"] == pytest.approx(120, rel=0.1)
    assert functions["thirty"] == pytest.approx(60, rel=0.1)
    assert functions["ten"] == pytest.approx(20, abs=6)
    assert store.folded("--event", "memory").whole_share() >= 0.99
    assert status(store)["samples"] == store.top()["samples"]


@pytest.mark.parametrize("way", ["huge", "populated", "reused", "forked", "mapped", "threaded"])
def test_growth_is_counted_once_where_it_happens(grow, record, way):
    """The loader adds a MiB or two, and the last step is still to be sampled at the end."""
    whole, functions = grown(record(grow, way, 64, flags=GROWTH))
    assert 61 <= functions[way] <= whole <= 67


def test_what_a_process_had_before_the_recording_is_no_growth(background, tmp_path):
    python = background("/usr/bin/python3", "-c", "old = b'x' * (100 << 20); print(flush=True); "
                        "input(); new = b'y' * (30 << 20); print(flush=True); input()",
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    python.stdout.readline()
    store = start_recorder(background, tmp_path / "store", "--pid", python.pid, *GROWTH)
    assert "recording to" in store.recording.stderr.readline()
    python.communicate(b"\n\n")
    assert store.recording.wait(60) == 0
    assert grown(store)[0] == pytest.approx(30, abs=3)


def test_the_growth_of_a_script_has_its_frames(record, tmp_path):
    (tmp_path / "cache.py").write_text(
        "import time\n"
        "def fill(): return [bytes(1000) + b'x' for _ in range(50000)]\n"
        "while time.process_time() < 0.5: pass\n"
        "kept = fill()\n")
    whole, functions = grown(record("/usr/bin/python3", tmp_path / "cache.py", flags=GROWTH))
    assert functions["fill (cache.py)"] > 45


def test_a_process_that_is_killed_has_its_last_growth_stored(grow, background, tmp_path):
    leak = background("sh", "-c", f"read go; exec {grow} leak", stdin=subprocess.PIPE, bufsize=0)
    store = start_recorder(background, tmp_path / "store", "--pid", leak.pid, *GROWTH)
    assert "recording to" in store.recording.stderr.readline()

    def resident():
        with open(f"/proc/{leak.pid}/statm") as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / MIB

    leak.stdin.write(b"\n")
    wait_for(lambda: resident() > 100, "growth")
    leak.send_signal(signal.SIGSTOP)
    os.waitpid(leak.pid, os.WUNTRACED)
    last = resident()
    leak.kill()
    assert store.recording.wait(60) == 0
    assert 0.95 * last <= grown(store)[1]["leak"] <= last


def test_fast_growth_takes_few_samples(grow, record):
    """At the least step, 40 processes of 100 MiB would take 16,000. A CPU's pace allows 4,010,
    and 10 more for each second."""
    store = record("taskset", "-c", max(os.sched_getaffinity(0)), "sh", "-c",
                   f"for i in $(seq 40); do {grow} shares; done", flags=GROWTH)
    top = store.top("--event", "memory")
    assert top["samples"] < 4200 + 10 * top["recorded_seconds"]
    assert 0.85 * 4000 < top["bytes"] / MIB < 4200
