"""JIT code is named: that of real runtimes, and of a toy one whose files go wrong."""

import shlex
import sys
from pathlib import Path

import pytest
from support import ROOT, WORKLOADS, require, run

PYTHON = [sys.executable, "-S", "-I"]
TOY = [*PYTHON, WORKLOADS / "toy_jit.py"]
JVM_AT_EXIT = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]


@pytest.fixture
def record_jit(record, tmp_path):
    """Records a workload that prints its pid first, and removes the files that it leaves."""
    def record_and_clean(*command, **options):
        store = record(*command, cwd=tmp_path, **options)
        pid = int(store.recording.stdout.split()[0])
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
        Path(f"/tmp/pypy-{pid}.log").unlink(missing_ok=True)
        return store
    return record_and_clean


def record_in_container(record, script, *command):
    """With its own pids, and a /tmp that goes when it does. That may hide the script's path."""
    return record("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c",
                  'mount -t tmpfs none /tmp && cd /tmp && exec "$@"', "sh", *command,
                  input=(WORKLOADS / script).read_text())


def jit_samples(store, *arguments):
    """Samples whose innermost frame is JIT code."""
    return store.folded(*arguments).where(lambda stack: stack.frames[-1].endswith("_[j]"))


def is_named(stack):
    return not stack.frames[-1].startswith("[")


def leaf_share(stacks, text):
    return stacks.share(lambda stack: text in stack.frames[-1])


def assert_named_within_native_frames(stacks, hot, native):
    assert stacks.samples > 100
    assert stacks.share(is_named) >= 0.9
    assert leaf_share(stacks, hot) >= 0.5
    assert stacks.share(lambda stack: native in stack.frames) >= 0.9


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(record_jit, flag):
    store = record_jit(require("node"), flag, WORKLOADS / "jit_spin.js", 1)
    assert_named_within_native_frames(jit_samples(store), "hotLoop", "node::Start")


def test_node_in_a_container(record):
    store = record_in_container(record, "jit_spin.js", require("node"), "--perf-basic-prof", "-", 1)
    assert_named_within_native_frames(jit_samples(store), "hotLoop", "node::Start")


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    run(require("javac"), "-J-XX:TieredStopAtLevel=1", "-d", classes, WORKLOADS / "JitSpin.java")
    return [require("java"), "-XX:+PreserveFramePointer", "-cp", classes]


@pytest.mark.parametrize("when", ["on request", "at exit"])
def test_jvm(record_jit, java, when):
    if when == "at exit":
        store = record_jit(*java, *JVM_AT_EXIT, "JitSpin", 1.5)
    else:
        store = record_jit(*java, "JitSpin", 1.5, require("jcmd"))
    assert_named_within_native_frames(jit_samples(store, "--comm", "java"), "JitSpin.hotLoop",
                                      "JavaCalls::call_helper")


def test_pypy(record_jit):
    store = record_jit("env", "PYPYLOG=jit-backend-addr,jit-log-opt-bridge:/tmp/pypy-%d.log",
                       require("pypy3"), WORKLOADS / "jit_spin.py", 0.8)
    assert leaf_share(jit_samples(store), "hot_loop (jit_spin.py:10) [loop]") >= 0.9


def test_luajit(record_jit):
    store = record_jit("env", f"LUA_INIT=@{ROOT}/tools/luajit-perf-map.lua", require("luajit"),
                       WORKLOADS / "jit_spin.lua", 0.6)
    assert leaf_share(jit_samples(store), "jit_spin.lua:4 [trace]") >= 0.9


@pytest.mark.parametrize("scenario, shares", [
    ("cut_records", {"whole": 1 / 2, "finished_later": 1 / 2}),
    ("reuse_and_move", {"freed": 1 / 3, "moved": 2 / 3}),
    ("reuse_and_move_told_at_exit", {"freed": 1 / 3, "moved": 2 / 3}),
    ("dump_appears_late", {"told_late": 1}),
    ("rewrite", {"in_first_map": 1 / 2, "in_second_map": 1 / 2}),
    ("brief", {"told_at_exit": 1}),
])
def test_each_sample_gets_the_name_that_its_code_had(record_jit, tmp_path, scenario, shares):
    store = record_jit(*TOY, scenario, tmp_path)
    stacks = jit_samples(store)
    assert stacks.share(is_named) >= 0.97
    for name, share in shares.items():
        assert leaf_share(stacks, name) == pytest.approx(share, abs=0.15)
    assert "dump" not in store.recording.stderr


def test_a_map_written_at_exit_outlives_its_brief_container(record):
    store = record_in_container(record, "toy_jit.py", *PYTHON, "-", "brief")
    assert leaf_share(jit_samples(store), "told_at_exit") == 1


@pytest.mark.parametrize("scenario", ["stale", "symlink", "fifo", "another_user"])
def test_an_untrusted_map_names_nothing(record_jit, tmp_path, scenario):
    assert jit_samples(record_jit(*TOY, scenario, tmp_path)).share(is_named) == 0


def test_a_stalled_file_system_holds_up_no_other_process(record_jit, tmp_path):
    if not Path("/dev/fuse").exists():
        pytest.skip("needs /dev/fuse")
    toy = shlex.join(map(str, TOY))
    script = f"""mkfifo ready; unshare --mount {toy} stalled >ready &
                 {{ read pid; read state; }} <ready; [ "$state" = stalled ] &&
                 {toy} rewrite; status=$?; kill $pid; exit $status"""
    stacks = jit_samples(record_jit("sh", "-c", script))
    for name in "in_first_map", "in_second_map":
        assert leaf_share(stacks, name) == pytest.approx(1 / 3, abs=0.15)
