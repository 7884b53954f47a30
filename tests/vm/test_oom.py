"""Memory growth under the service's defaults, up to a kill at a cgroup's limit."""

from pathlib import Path

import pytest

import kernels
from support import Store

HERE = Path(__file__).parent
MIB = 1 << 20


@pytest.fixture(scope="module", params=kernels.METAPACKAGES)
def guest(request, vm, workload):
    return vm(request.param, (HERE / "memory.sh").read_text(), HERE / "guest.sh",
              workload("grow.c", "-O2", "-fno-optimize-sibling-calls", "-pthread"))


def test_one_command_names_what_grew_until_it_was_killed(guest):
    assert "oom_kill 1" in (guest.files / "memory.events").read_text()
    first, *_ = Store(guest.files / "store").top("--event", "memory", "--by",
                                                 "comm,function")["rows"]
    assert (first["comm"], first["function"]) == ("victim", "leak")
    assert first["bytes"] == pytest.approx(100 * MIB, rel=0.05)


@pytest.mark.parametrize("way", ["huge", "populated", "reused", "forked"])
def test_growth_is_counted_once(guest, way):
    top = Store(guest.files / "store").top("--event", "memory", "--comm", way)
    assert top["bytes"] == pytest.approx(32 * MIB, rel=0.1)
    assert any(row["function"] == way and row["total_bytes"] > 28 * MIB for row in top["rows"])


def test_page_faults_can_be_sampled(guest):
    samples = Store(guest.files / "faults").folded().holding("reused").samples
    assert samples * 20 == pytest.approx(5 * 8 * 256, rel=0.1)
