"""Recording on hosts that withhold part of what the sandbox uses."""

import os
import re
import tempfile
from pathlib import Path

import pytest
import spinners
from spinners import FREQUENCY, assert_spins_in, start_recorder
from support import STACKLOG, Store, require, require_root, run, wait_for

NO_LANDLOCK = "landlock_create_ruleset,landlock_restrict_self"
NO_CHANGE_OF_USER = ["setpriv", "--bounding-set=-setuid,-setgid"]


@pytest.fixture
def without(workload):
    return lambda calls: [workload("without_calls.c", "-lseccomp"), calls]


@pytest.fixture
def record_under(workload, tmp_path):
    """Records a stripped program, whose names are in a debug file beside it."""
    def record(*prefix):
        store = tmp_path / "store"
        return Store(store, run(*prefix, STACKLOG, "record", "--store", store, "-F", FREQUENCY,
                                "--", Path(public, "alpha"), 150))

    require_root()
    with tempfile.TemporaryDirectory() as public:
        os.chmod(public, 0o755)
        whole = spinners.build(workload, "alpha")
        run(require("objcopy"), "--only-keep-debug", whole, "alpha.debug", cwd=public, umask=0o22)
        run("objcopy", "--strip-all", "--add-gnu-debuglink=alpha.debug", whole, "alpha", cwd=public)
        yield record


def test_recording_needs_no_landlock(record_under, without):
    assert_spins_in(record_under(*without(NO_LANDLOCK)).folded(), "alpha")


def test_an_agent_that_may_not_change_users_records_and_warns(record_under):
    """So it is under a unit or a DaemonSet that does not grant the two capabilities."""
    store = record_under(*NO_CHANGE_OF_USER)
    assert_spins_in(store.folded(), "alpha")
    assert "CAP_SETUID" in store.recording.stderr
    assert re.search("warning +user of helpers: .*CAP_SETUID",
                     run(*NO_CHANGE_OF_USER, STACKLOG, "doctor", "--store", store).stdout)


@pytest.mark.parametrize("calls, step", [
    ("setresuid", "changing to user 65534"),
    ("setgroups", "changing to user 65534"),
    ("capset", "dropping capabilities"),
    ("seccomp,prctl", "dropping capabilities"),
])
def test_a_helper_that_cannot_be_confined_parses_nothing(record_under, without, calls, step):
    store = record_under(*without(calls))
    stacks = store.folded("--comm", "alpha")
    assert stacks.samples > 100 and not stacks.holding("__libc_start_main")
    assert step in store.recording.stderr
    text = run(*without(calls), STACKLOG, "doctor", "--store", store).stdout
    assert re.search(f"warning +sandbox: .*{step}", text)
    assert "unnamed in /" in text and "could not be confined" in text


def identity_of_helpers(agent):
    """Gives each child's users and capabilities, by its name."""
    children = Path(f"/proc/{agent}/task/{agent}/children").read_text().split()
    found = {}
    for child in children:
        try:
            text = Path(f"/proc/{child}/status").read_text()
        except OSError:
            continue
        status = dict(re.findall(r"^(\w+):\s*(.*)", text, re.M))
        found[status["Name"]] = (set(status["Uid"].split() + status["Gid"].split()),
                                 int(status["CapPrm"], 16))
    return found


@pytest.mark.parametrize("owner, expected", [(0, "65534"), (65534, "65533")])
def test_helpers_are_neither_root_nor_the_owner_of_the_store(background, tmp_path, owner, expected):
    require_root()
    (tmp_path / "store").mkdir()
    os.chown(tmp_path / "store", owner, 0)
    store = start_recorder(background, tmp_path / "store", "--", require("luajit"), "-e",
                           "while true do end")
    wait_for(lambda: all(identity_of_helpers(store.recording.pid).get(name) == ({expected}, 0)
                         for name in ("stacklogd-debug", "stacklogd-jit-p")),
             f"helpers that are user {expected}")
