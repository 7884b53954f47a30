"""`record --event`: perf's other events, and their periods."""

from pathlib import Path

import pytest

from support import Store, require_root, stacklog

HAS_COUNTERS = any(Path("/sys/bus/event_source/devices").glob("*/events/cpu[-_]cycles"))


def record(path, flags, *command, status=0):
    require_root()
    return Store(path, stacklog("record", "--store", path, *flags.split(), "--", *command,
                                status=status))


def counted(store, function):
    """Each sample stands for one period."""
    return store.folded().holding(function).samples


@pytest.mark.parametrize("flags, period", [("--event faults", 211),
                                           ("--event page-faults --period 50", 50)])
def test_page_faults_are_counted_by_stack(workload, tmp_path, flags, period):
    """The counter is the CPU's, so other processes' faults shift which of ours are sampled."""
    grow = workload("grow.c", "-O2", "-fno-optimize-sibling-calls", "-pthread")
    store = record(tmp_path / "store", flags, grow, "reused", 100)
    assert counted(store, "reused") * period == pytest.approx(5 * 100 * 256, rel=0.1)
    assert store.folded().holding("reused").whole_share() >= 0.95
    report = store.run("report").stdout
    assert "of event 'page-faults'" in report
    assert f"Event count (approx.): {store.top()['samples'] * period}\n" in report


def test_every_context_switch_has_the_stack_that_slept(tmp_path):
    store = record(tmp_path / "store", "--event context-switches --period 1", "/usr/bin/python3",
                   "-c", "import time\nfor _ in range(300): time.sleep(0.002)")
    assert 290 <= counted(store, "do_nanosleep_[k]") <= 330
    assert store.folded().holding("do_nanosleep_[k]").holding("<module> (<string>)").samples > 0


def test_a_hardware_event_is_sampled_or_said_to_be_missing(workload, tmp_path):
    store = record(tmp_path / "store", "--event cycles", workload("busy.c", "-O2"), 0.5,
                   status=0 if HAS_COUNTERS else 1)
    if HAS_COUNTERS:
        assert counted(store, "busy_inner") > 10
    else:
        [message] = store.recording.stderr.splitlines()
        assert "no hardware counter for cycles" in message and "virtual machine" in message


@pytest.mark.parametrize("flags, words", [
    ("--event cylces", "is none of cpu-clock"),
    ("--event wait", "--wait-frequency"),
    ("--event memory", "--memory-growth"),
    ("--period 1000", "--frequency sets"),
    ("--event faults --period 0", "--period"),
    ("--event cycles --wait-frequency 1", "cannot be recorded with"),
    ("--event cycles --memory-growth yes", "cannot be recorded with"),
])
def test_a_wrong_use_is_refused(tmp_path, flags, words):
    assert words in record(tmp_path / "store", flags, "true", status=2).recording.stderr


def test_a_frequency_that_does_not_apply_is_named(tmp_path):
    errors = record(tmp_path / "store", "--event faults -F 99", "true").recording.stderr
    assert "frequency does not apply to page-faults" in errors
