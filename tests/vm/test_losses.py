"""What counts as lost: on an idle machine, under throttling, and while the disk stalls."""

from pathlib import Path

import pytest

from spinners import status
from support import Store

HERE = Path(__file__).parent
TICK_HZ = 250


@pytest.fixture(scope="module")
def guest(vm, workload):
    return vm("6.1", (HERE / "losses.sh").read_text(), HERE / "guest.sh",
              workload("busy.c", "-O2", "-fomit-frame-pointer"), modules=["loop"])


def counts(guest, name):
    return status(Store(guest.files / name))


@pytest.mark.parametrize("name", ["command_49", "command_999", "command_4999"])
def test_idle_time_is_no_loss(guest, name):
    assert counts(guest, name)["lost"]["throttled"] == 0


def test_an_idle_machine_loses_only_what_the_agents_own_work_was_due(guest):
    """One interrupt in 25 can open a gap. If it fell on work, up to a tick of that is lost."""
    machine = counts(guest, "machine")
    assert machine["lost"]["throttled"] <= machine["samples"] / 25 * 1999 / TICK_HZ


def test_an_idle_cpu_stays_ready_to_be_sampled(guest):
    """While the agent is stopped, the event runs for only 25 periods after each rare tick."""
    tended, untended = (int((guest.files / f"{name}.interrupts").read_text())
                        for name in ("tended", "untended"))
    assert tended > 1.5 * untended


def test_throttling_of_others_is_no_loss(guest):
    """Each sample of the sleeper's own start opens one gap, of a tick at most."""
    beside = counts(guest, "beside")
    assert beside["lost"]["throttled"] <= beside["samples"] * 999 / TICK_HZ


def test_throttling_in_scope_is_counted(guest):
    """One sample is let through in each tick, a period after it."""
    throttled = counts(guest, "throttled")
    assert 1 <= throttled["lost"]["throttled"] / throttled["samples"] <= 999 / TICK_HZ


def test_a_stalled_disk_costs_nothing(guest):
    assert "percpu_rwsem_wait" in (guest.files / "waits").read_text()
    assert not any(counts(guest, "stalled")["lost"].values())
    stacks = Store(guest.files / "stalled").folded("--comm", "newcomer").holding("busy_inner")
    assert stacks.samples > 499
    assert stacks.whole_share() == 1
