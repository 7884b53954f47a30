"""`stacklog record`: what it measures, its scopes, its exit status and its refusals."""

import os
import resource
import signal
import subprocess

import pytest
import spinners
from spinners import assert_spins_in, start_recorder
from support import STACKLOG, record, require, require_root, run, stacklog, wait_for

FOREVER = 200000


def test_shares_stacks_and_count_are_right(workload, record):
    frequency = 2999
    store = record(workload("shares.c", "-O2", "-fomit-frame-pointer"), 1.5, frequency=frequency)
    top = store.top()
    shares = {row["function"]: row["total"] / top["samples"] for row in top["rows"]}
    for function, share in ("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1):
        assert shares[function] == pytest.approx(share, abs=0.03)
    assert store.folded().share(lambda stack: stack.frames[0] == "_start") >= 0.99
    assert top["samples"] == pytest.approx(frequency * float(store.recording.stdout), rel=0.1)
    assert top["quality"]["lost"] == 0


def test_kernel_frames_are_beneath_a_whole_user_stack(record):
    stacks = record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=150").folded()
    reading = stacks.where(lambda stack: any("random" in frame for frame in stack.frames))
    assert reading.samples > 0.8 * stacks.samples
    assert reading.whole_share() >= 0.99
    for stack in reading.where(lambda stack: "[truncated]" not in stack.frames):
        in_kernel = [frame.endswith("_[k]") for frame in stack.frames]
        first = in_kernel.index(True)
        assert in_kernel == sorted(in_kernel)
        assert "__libc_start_main" in stack.frames and "read" in stack.frames[first - 1]
        assert stack.frames[first].startswith("entry_SYSCALL")


def test_short_compiler_runs_are_whole_from_their_start(record, tmp_path):
    (tmp_path / "one.c").write_text("int one(int x) { return x + 1; }\n")
    runs = os.environ.get("STACKLOG_GCC_RUNS", 100)
    stacks = record("sh", "-c", f"for i in $(seq {runs}); do {require('gcc')} -O2 -c one.c; done",
                    cwd=tmp_path).folded()
    assert {"gcc", "cc1", "as"} <= {stack.comm for stack in stacks}
    assert stacks.whole_share() >= 0.95
    assert stacks.where(lambda stack: stack.comm == "cc1").holding("toplev::main").samples > 50


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 7"], 7),
    (["sh", "-c", "kill -USR1 $$"], 128 + signal.SIGUSR1),
    (["/no/such/program"], 127),
    (["/dev/null"], 126),
])
def test_the_exit_status_is_the_commands(record, command, status):
    errors = record(*command, status=status).recording.stderr
    assert (f"running {command[0]}" in errors) == (status in (126, 127))


def test_the_command_keeps_its_streams_and_gets_no_others(record):
    result = record("sh", "-c", "cat; echo err >&2; ls /proc/$$/fd", input="in\n").recording
    assert result.stdout.split() == ["in", "0", "1", "2"]
    assert result.stderr.startswith("err\n")


def test_the_agent_lifts_its_own_limit_on_descriptors_and_not_the_commands(workload, record):
    store = record("sh", "-c", 'ulimit -n; exec "$0" 200', spinners.build(workload, "alpha"),
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 1024)))
    assert store.recording.stdout.split()[0] == "16"
    assert_spins_in(store.folded(), "alpha")


def test_duration_ends_the_command(workload, record):
    store = record(spinners.build(workload, "alpha"), FOREVER, flags=["--duration", "500ms"],
                   status=124)
    assert "sent SIGTERM to" in store.recording.stderr
    assert_spins_in(store.folded(), "alpha")
    assert 0.5 <= spinners.status(store)["recorded_seconds"] < 5


@pytest.mark.parametrize("trap, is_left", [("exit 0", False), ("", True)])
def test_a_command_that_is_cut_short_is_no_success_whatever_it_does(record, trap, is_left):
    reading, writing = os.pipe()
    with open(reading) as given, open(writing, "w"):
        errors = record("bash", "-c", f"exec >&- 2>&-; trap '{trap}' TERM; read", stdin=given,
                        flags=["--duration", "1s"], status=124).recording.stderr
    assert "still running when --duration was over" in errors
    assert ("is left running" in errors) == is_left
    assert "is sent SIGTERM" in " ".join(stacklog("record", "--help").stdout.split())


def test_a_value_that_a_repeat_displaces_is_named(record):
    flags = "-F 99 --label a=1 --label b=2 --label a=3 --host h --host h"
    *notes, _ = record("true", flags=flags.split()).recording.stderr.splitlines()
    assert notes == ["stacklog: frequency is given more than once: 99 replaces 499",
                     "stacklog: label is given more than once: a=3 replaces a=1"]


def test_pid_takes_one_process_until_it_exits(workload, background, tmp_path):
    chosen = background(spinners.build(workload, "alpha"), FOREVER)
    background(spinners.build(workload, "beta"), FOREVER)
    store = start_recorder(background, tmp_path / "store", "--pid", chosen.pid, "-F", 199)
    assert "recording to" in store.recording.stderr.readline()
    wait_for(lambda: store.folded().samples > 50, "samples")
    chosen.kill()
    assert store.recording.wait(60) == 0
    assert_spins_in(store.folded(), "alpha")
    assert [row["pid"] for row in store.top("--by", "pid")["rows"]] == [chosen.pid]


def test_cgroup_takes_its_members_and_those_below(workload, cgroups, background, tmp_path):
    groups = {"alpha": cgroups("in"), "beta": cgroups("in/below"), "gamma": cgroups("out")}
    store = start_recorder(background, tmp_path / "store", "--cgroup", groups["alpha"].parent)
    assert "recording to" in store.recording.stderr.readline()
    for name, members in groups.items():
        run("sh", "-c", f"echo $$ > {members}; exec {spinners.build(workload, name)} 100")
    store.recording.terminate()
    assert store.recording.wait(60) == 0
    assert spinners.names(store.folded()) == {"alpha", "beta"}
    assert_spins_in(store.folded("--cgroup", "*/below", "--comm", "beta"), "beta")


def test_frame_pointers_alone_serve_only_programs_that_keep_them(workload, record):
    kept = spinners.build(workload, "kept", "-O0", "-fno-omit-frame-pointer")
    store = record(kept, 150, spinners.build(workload, "alpha"), 150, flags=["--unwind", "fp"])
    stacks = store.folded()
    assert stacks.holding("in_kept").share(
        lambda stack: {"main", "work"} <= set(stack.frames)) >= 0.97
    assert stacks.holding("in_alpha").whole_share() == 0


def test_a_second_recording_is_appended(workload, tmp_path):
    before = record(tmp_path / "store", spinners.build(workload, "alpha"), 100).folded()
    store = record(tmp_path / "store", spinners.build(workload, "beta"), 100)
    assert store.folded("--comm", "alpha") == before.where(lambda stack: stack.comm == "alpha")
    assert_spins_in(store.folded("--comm", "beta"), "beta")


def test_a_second_writer_is_refused_and_the_first_goes_on(workload, background, tmp_path):
    program = spinners.build(workload, "alpha")
    store = start_recorder(background, tmp_path / "store", "--", "sh", "-c",
                           f"echo ready; read go; {program} 100",
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert store.recording.stdout.readline() == "ready\n"
    [line] = record(store, "touch", tmp_path / "ran", status=1).recording.stderr.splitlines()
    assert str(store) in line and "another" in line and "--store" in line
    assert not (tmp_path / "ran").exists()
    store.recording.communicate("go\n", timeout=60)
    assert store.recording.returncode == 0
    assert_spins_in(store.folded("--comm", "alpha"), "alpha")


@pytest.fixture(scope="module")
def filled(workload, tmp_path_factory):
    return record(tmp_path_factory.mktemp("filled") / "store",
                  spinners.build(workload, "alpha"), 50)


@pytest.mark.parametrize("arguments, status, words", [
    ("--no-such-flag -- true", 2, "--no-such-flag"),
    ("-F 0 -- true", 2, "--frequency"),
    ("--duration soon -- true", 2, "'soon'"),
    ("--unwind dwarf -- true", 2, "neither auto nor fp"),
    ("--pid 2147483647 -- true", 2, "only one of"),
    ("--pid 2147483647", 1, "--pid takes a running process"),
    ("--cgroup /no/such/cgroup", 1, "/no/such/cgroup"),
    ("--cgroup /usr", 1, "cgroup v2"),
])
def test_a_refusal_names_its_cause_and_loses_nothing(filled, arguments, status, words):
    before = filled.folded()
    result = filled.run("record", *arguments.split(), status=status)
    first, *hint = result.stderr.splitlines()
    assert words in first and result.stdout == ""
    assert not hint or "--help" in hint[0]
    assert filled.folded() == before


def test_without_privilege_the_remedy_is_given(filled):
    before = filled.folded()
    result = run("setpriv", "--bounding-set=-all", STACKLOG, "record", "--store", filled,
                 "--", "echo", "ran", status=1)
    [line] = result.stderr.splitlines()
    assert "CAP_BPF" in line and "sudo" in line and result.stdout == ""
    assert filled.folded() == before


@pytest.mark.parametrize("place", ["notes.txt", "notes.txt/store"])
def test_other_files_are_not_made_a_store(tmp_path, place):
    require_root()
    (tmp_path / "notes.txt").write_text("mine\n")
    result = stacklog("record", "--store", tmp_path / place, "--", "echo", "ran", status=1)
    [line] = result.stderr.splitlines()
    assert str(tmp_path / place) in line and result.stdout == ""
    assert os.listdir(tmp_path) == ["notes.txt"]
    assert (tmp_path / "notes.txt").read_text() == "mine\n"
