"""Recording a whole machine, while its modules, CPUs, clock and settings change."""

import encodings
import json
import re
import sys
import zipfile
from pathlib import Path

import pytest

import kernels
from support import Store

HERE = Path(__file__).parent
YEAR = 365 * 24 * 3600
LAST_STEP = 7200


@pytest.fixture(scope="module")
def python_files(tmp_path_factory):
    archive = tmp_path_factory.mktemp("python") / "encodings.zip"
    with zipfile.ZipFile(archive, "w") as modules:
        for name in ("__init__.py", "aliases.py", "ascii.py", "utf_8.py"):
            modules.write(Path(encodings.__file__).with_name(name), f"encodings/{name}")
    return [sys.executable, archive, HERE / "spin.py"]


@pytest.fixture(scope="module", params=kernels.METAPACKAGES)
def guest(request, vm, workload, python_files):
    library = workload("moved_library.c", "-O2", "-DHUGE", "-DLIBRARY", "-shared", "-fPIC",
                       "-fno-toplevel-reorder", name="libmoved.so")
    return vm(request.param, (HERE / "machine.sh").read_text(), HERE / "guest.sh", *python_files,
              workload("busy.c", "-O2", "-fomit-frame-pointer"), workload("late_bpf.c", "-lbpf"),
              workload("moved_library.c", "-O2", "-DHUGE", library), modules=["overlay", "loop"])


@pytest.fixture(scope="module")
def machine(guest):
    return Store(guest.files / "machine")


@pytest.fixture(scope="module")
def later(guest):
    """The same store, after a second agent has added to it."""
    return Store(guest.files / "later")


def around(guest, offset=0):
    """The options for two hours around the guest's first time plus `offset`."""
    moment = int((guest.files / "now").read_text()) + offset
    return "--since", f"@{moment - 3600}", "--until", f"@{moment + 3600}"


def is_whole_and_named(stack):
    return stack.frames[0] == "_start" and "main;busy_outer;busy_inner" in ";".join(stack.frames)


def test_stacks_are_whole_without_frame_pointers(machine):
    stacks = machine.folded("--comm", "plain")
    assert stacks.holding("busy_inner").samples >= 20
    assert stacks.holding("busy_inner").share(is_whole_and_named) >= 0.99
    assert stacks.whole_share() >= 0.95


@pytest.mark.parametrize("comm", ["in_lower", "in_upper"])
def test_programs_on_overlayfs_are_unwound_and_named(machine, comm):
    assert machine.folded("--comm", comm).holding("busy_inner").share(is_whole_and_named) >= 0.9


def test_library_text_on_huge_pages_is_unwound_and_named(machine):
    stacks = machine.folded("--comm", "moved_library")
    assert stacks.holding("inner").holding("_start").samples >= 10
    assert not stacks.where(lambda stack: any(name.endswith("_[j]") for name in stack.frames))


def test_python_functions_are_named(machine):
    stacks = machine.folded("--comm", "interpreted").holding("inner (spin.py)")
    assert stacks.share(lambda stack: "outer (spin.py)" in stack.frames) >= 0.9


def test_kernel_threads_have_only_kernel_frames(machine):
    stacks = machine.folded().holding("kthread_[k]")
    assert stacks.where(lambda stack: stack.comm.startswith("kworker")).samples > 0
    assert all(frame.endswith("_[k]") for stack in stacks for frame in stack.frames)


def test_idle_time_is_not_recorded(machine):
    halts = ("safe_halt_[k]", "default_idle_[k]")
    assert machine.folded().where(lambda stack: stack.frames[-1].endswith(halts)) == []


@pytest.mark.parametrize("dso, function", [("[overlay]", "ovl_"), ("[bpf]", "_late_filter")])
def test_kernel_code_loaded_later_is_named(guest, machine, dso, function):
    rows = machine.top("--by", "dso,function", *around(guest))["rows"]
    assert any(row["dso"] == dso and function in row["function"] for row in rows)


def test_a_cpu_that_returns_is_sampled_again(machine):
    assert machine.folded("--comm", "one_cpu", "--cpu", "0").samples > 0
    assert machine.folded("--comm", "returned", "--cpu", "1").holding("busy_inner").samples > 0


@pytest.mark.parametrize("comm, offset",
                         [("plain", 0), ("ahead", YEAR), ("behind", -YEAR), ("after", LAST_STEP)])
def test_samples_follow_the_clock(guest, later, comm, offset):
    assert later.folded("--comm", comm, *around(guest, offset)).holding("busy_inner").samples > 0


def test_clock_steps_delete_nothing(guest, later):
    logs = "".join((guest.files / f"{name}.log").read_text() for name in ("machine", "later"))
    assert later.folded().samples == sum(map(int, re.findall(r"took (\d+) samples", logs)))


def test_hidden_kernel_symbols_cost_only_their_names(guest, later):
    assert "kptr_restrict" in (guest.files / "later.log").read_text()
    assert later.folded("--comm", "after").holding("busy_inner").share(is_whole_and_named) >= 0.9
    assert later.top("--kernel", *around(guest, LAST_STEP))["quality"]["unnamed"] == 1


def test_throttling_is_counted_and_shown(guest, later):
    assert json.loads(later.run("status", "--json").stdout)["lost"]["throttled"] > 0
    assert later.top(*around(guest, LAST_STEP))["quality"]["lost"] > 0


@pytest.mark.parametrize("name, cause, remedy", [
    ("no_btf", "no BTF", "CONFIG_DEBUG_INFO_BTF"),
    ("lockdown", "confidentiality", "lockdown=integrity"),
])
def test_an_unfit_kernel_gets_one_message(guest, name, cause, remedy):
    [message] = (guest.files / f"{name}.log").read_text().splitlines()
    assert cause in message and remedy in message
    assert (guest.files / f"{name}.status").read_text() == "1\n"
