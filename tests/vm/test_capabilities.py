"""The capabilities that the systemd unit grants are enough, and each of them is needed."""

import re
from pathlib import Path

import pytest

from support import ROOT, Store, require

HERE = Path(__file__).parent
UNIT = (ROOT / "tools/packaging/stacklog.service.in").read_text()
GRANTED = re.search("^AmbientCapabilities=(.*)", UNIT, re.MULTILINE)[1].lower().split()
GRANTED = {name.removeprefix("cap_") for name in GRANTED}
# Enough once kernel.perf_event_paranoid is 2, as it is upstream.
MODEST = GRANTED - {"sys_admin"}
SYS_ADMIN_BIT = 1 << 21

WORKING = {"recording", "user names", "kernel names"}
LOST_WITHOUT = {
    "bpf": WORKING,
    "perfmon": WORKING,
    "checkpoint_restore": {"user names"},
    "dac_read_search": {"user names"},
    # Helpers then keep the agent's user, as under a unit that was written before these were added.
    "kill": set(),
    "setgid": set(),
    "setuid": set(),
    "sys_ptrace": {"user names"},
    "syslog": {"kernel names"},
}


@pytest.fixture(scope="module")
def files(vm, workload):
    def attempt(name, capabilities):
        return f"try {name} {','.join('+' + capability for capability in capabilities)}"

    script = [
        (HERE / "capabilities.sh").read_text(),
        attempt("debian", GRANTED),
        attempt("debian_modest", MODEST),
        "sysctl -qw kernel.perf_event_paranoid=2",
        attempt("upstream", GRANTED),
        *(attempt(f"no_{capability}", MODEST - {capability}) for capability in sorted(MODEST)),
    ]
    return vm("6.1", "\n".join(script), HERE / "guest.sh", require("setpriv"),
              workload("urandom.c", "-O1", "-fomit-frame-pointer")).files


def what_works(files, name):
    if not (files / f"{name}.held").exists():
        return set()
    stacks = Store(files / name).folded()
    evidence = {
        "recording": stacks,
        "user names": stacks.holding("read_forever").holding("_start"),
        "kernel names": stacks.holding("vfs_read_[k]"),
    }
    return {feature for feature, found in evidence.items() if found}


@pytest.mark.parametrize("name", ["debian", "upstream"])
def test_the_set_is_enough(files, name):
    assert what_works(files, name) == WORKING


@pytest.mark.parametrize("capability", sorted(MODEST))
def test_each_is_needed_and_its_lack_is_explained(files, capability):
    assert WORKING - what_works(files, f"no_{capability}") == LOST_WITHOUT[capability]
    assert f"CAP_{capability.upper()}" in (files / f"no_{capability}.log").read_text()


@pytest.mark.parametrize("name", ["no_bpf", "no_perfmon", "debian_modest"])
def test_a_refusal_is_one_message_and_status_1(files, name):
    assert len((files / f"{name}.log").read_text().splitlines()) == 1
    assert (files / f"{name}.status").read_text() == "1\n"


def test_sys_admin_is_kept_only_where_it_is_needed(files):
    assert what_works(files, "debian_modest") == set()
    assert "perf_event_paranoid" in (files / "debian_modest.log").read_text()
    assert not int((files / "upstream.held").read_text().split()[1], 16) & SYS_ADMIN_BIT
