"""Processes that are brief, exec, reuse a number, lose their main thread or come in thousands."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import spinners
from spinners import FREQUENCY, assert_spins_in, start_recorder
from support import STACKLOG, Store, require_root, run, wait_for

OWN_PIDS = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.fixture
def lifecycle(workload):
    return workload("lifecycle.c", "-O2", "-pthread")


def record_as_pid_1(path, *command, flags=(), **options):
    require_root()
    return Store(path, run(*OWN_PIDS, STACKLOG, "record", "--store", path, "-F", FREQUENCY, *flags,
                           "--", *command, **options))


def test_processes_that_live_10_ms_are_all_counted_whole_and_named(workload, record):
    program = spinners.build(workload, "alpha")
    store = record("sh", "-c", f"for i in $(seq 50); do {program} 10; done", frequency=FREQUENCY)
    rows = store.top("--by", "pid", "--comm", "alpha")["rows"]
    assert len(rows) == 50
    assert sum(row["self"] for row in rows) >= 0.9 * 50 * 0.010 * FREQUENCY
    assert_spins_in(store.folded("--comm", "alpha"), "alpha")


def test_one_brief_process_is_named_though_it_is_gone_before_its_file_is_read(workload, record):
    store = record(spinners.build(workload, "alpha"), 10, frequency=4999)
    assert_spins_in(store.folded("--comm", "alpha"), "alpha")


def test_exec_takes_no_names_or_labels_from_before(workload, record):
    alpha, beta, gamma = (spinners.build(workload, name, "-no-pie")
                          for name in ("alpha", "beta", "gamma"))
    store = record("env", "JOB=first", alpha, 100, "env", "JOB=second", beta, 100,
                   "env", "-u", "JOB", gamma, 100, flags=["--label-env", "JOB"],
                   frequency=FREQUENCY)
    for program in alpha, beta, gamma:
        assert_spins_in(store.folded("--comm", program.name), program.name)
        assert_spins_in(store.folded("--exe", program), program.name)
    assert spinners.names(store.folded("--label", "JOB=first")) == {"alpha"}
    assert spinners.names(store.folded("--label", "JOB=second")) == {"beta"}


def test_a_reused_tid_or_pid_takes_no_names_or_labels_from_before(workload, lifecycle, tmp_path):
    alpha, beta = (spinners.build(workload, name, "-no-pie") for name in ("alpha", "beta"))
    store = record_as_pid_1(tmp_path / "store", lifecycle, "reuse", "JOB=first", alpha,
                            "OTHER=1", beta, flags=["--label-env", "JOB"])
    number = int(store.recording.stdout)
    assert store.folded("--tid", number, "--thread", "worker").holding("worker").samples > 50
    assert spinners.names(store.folded("--thread", "worker")) == set()
    assert store.folded("--pid", number).holding("worker").samples == 0
    for name in "alpha", "beta":
        assert_spins_in(store.folded("--pid", number, "--comm", name), name)
    assert spinners.names(store.folded("--label", "JOB=first")) == {"alpha"}


def test_threads_keep_their_names_after_the_main_thread_exits(workload, lifecycle, record,
                                                              tmp_path):
    """The library is first seen after that, and is deleted, so only a thread leads to it."""
    library = tmp_path / "late.so"
    library.write_bytes(spinners.build(workload, "late", "-shared", "-fPIC").read_bytes())
    with open(library) as held:
        library.unlink()
        store = record(lifecycle, "main-exits", "/proc/thread-self/fd/0", stdin=held,
                       frequency=FREQUENCY)
    stacks = store.folded("--comm", "lifecycle", "--thread", "worker", "--exe", lifecycle)
    assert stacks.share(lambda stack: "worker" in stack.frames) >= 0.97
    assert_spins_in(stacks.holding("work"), "late", entry="worker")


def test_a_daemon_that_left_its_parent_is_followed(workload, record):
    program = spinners.build(workload, "alpha")
    store = record("sh", "-c", f"setsid --fork sh -c 'sleep 0.1; exec {program} 100' | cat")
    assert_spins_in(store.folded("--comm", "alpha"), "alpha")


def test_as_pid_1_it_reaps_orphans_and_ends_only_with_the_command(workload, tmp_path):
    alpha, beta = (spinners.build(workload, name) for name in ("alpha", "beta"))
    store = record_as_pid_1(tmp_path / "store", "sh", "-c", f"""
        [ $PPID = 1 ] || exit 1
        for i in 1 2 3; do
            orphan=$(sh -c '{alpha} 50 false >/dev/null & echo $!')
            timeout 60 sh -c "while [ -e /proc/$orphan ]; do sleep 0.05; done" || exit 1
        done
        {beta} 100; exit 7""", status=7)
    for name in "alpha", "beta":
        assert_spins_in(store.folded("--comm", name), name)


def test_memory_and_descriptors_stay_flat_under_forking(workload, background, tmp_path):
    program = spinners.build(workload, "alpha")
    script = f"while read go; do for i in $(seq 500); do {program} 0; done; echo; done"
    store = start_recorder(background, tmp_path / "store", "--segment", "1s", "--label-env", "HOME",
                           "--command-lines", "--", "sh", "-c", script,
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    agent = Path(f"/proc/{store.recording.pid}")

    def fork_and_measure(rounds):
        for _ in range(rounds):
            print(file=store.recording.stdin, flush=True)
            store.recording.stdout.readline()
        wait_for(lambda: len((agent / "task" / agent.name / "children").read_text().split()) == 1,
                 "the helpers to end")
        # A segment's dictionary and files come and go with it, so take the least of each over
        # one that holds no samples.
        sealed, kilobytes, descriptors = len(list(store.path.glob("*.segment"))), [], []

        def measure():
            status = (agent / "status").read_text()
            kilobytes.append(int(re.search(r"RssAnon:\s*(\d+)", status).group(1)))
            descriptors.append(len(os.listdir(agent / "fd")))
            return len(list(store.path.glob("*.segment"))) >= sealed + 2

        wait_for(measure, "an idle segment")
        return min(kilobytes), min(descriptors)

    early, late = fork_and_measure(2), fork_and_measure(5)
    store.recording.communicate(timeout=60)
    assert len(store.top("--by", "pid", "--comm", "alpha")["rows"]) > 500
    assert late[0] - early[0] < 1500
    assert late[1] <= early[1] + 1
