"""`record --pid`: several processes, and the tree below a running one."""

import subprocess

import pytest

import spinners
from spinners import assert_spins_in, start_recorder
from support import stacklog, wait_for

FOREVER = 200000
HINT = "add --descendants"


def start(background, tmp_path, *flags):
    store = start_recorder(background, tmp_path / "store", *flags)
    assert "recording to" in store.recording.stderr.readline()
    return store


def finish(store):
    assert store.recording.wait(60) == 0
    return store.recording.stderr.read()


def samples_in(store, name):
    return store.folded().holding(f"in_{name}").samples


@pytest.mark.parametrize("flags", ["--pid {} -p {}", "--pid {},{}"])
def test_each_process_is_recorded_until_the_last_ends(workload, background, tmp_path, flags):
    alpha, beta, _ = (background(spinners.build(workload, name), FOREVER)
                      for name in ("alpha", "beta", "gamma"))
    store = start(background, tmp_path, *flags.format(alpha.pid, beta.pid).split())
    wait_for(lambda: min(samples_in(store, "alpha"), samples_in(store, "beta")) > 20, "samples")
    beta.kill()
    before = samples_in(store, "alpha")
    wait_for(lambda: samples_in(store, "alpha") > before + 1000, "samples of the survivor")
    alpha.kill()
    assert HINT not in finish(store)
    assert spinners.names(store.folded()) == {"alpha", "beta"}


@pytest.fixture
def master(workload, background):
    """A prefork server, with a worker two levels down. Given a line, it forks a daemon too."""
    alpha, beta, gamma = (spinners.build(workload, name) for name in ("alpha", "beta", "gamma"))
    background(gamma, FOREVER)
    process = background("sh", "-c", f"""
        sh -c '{alpha} {FOREVER} & echo ready; wait' &
        read line
        ({beta} {FOREVER} &)
        read line""", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
    assert process.stdout.readline() == "ready\n"
    return process


def test_descendants_are_those_that_run_and_those_to_come(master, background, tmp_path):
    store = start(background, tmp_path, "--pid", master.pid, "--descendants")
    print(file=master.stdin)
    wait_for(lambda: min(samples_in(store, "alpha"), samples_in(store, "beta")) > 200, "samples")
    print(file=master.stdin)
    assert HINT not in finish(store)
    assert spinners.names(store.folded()) == {"alpha", "beta"}
    assert_spins_in(store.folded("--comm", "beta"), "beta")


def test_busy_children_that_are_left_out_bring_one_hint(master, background, tmp_path):
    store = start(background, tmp_path, "--pid", master.pid)
    assert HINT in store.recording.stderr.readline()
    store.recording.terminate()
    assert HINT not in finish(store)
    assert spinners.names(store.folded()) == set()


@pytest.mark.parametrize("flags, words", [
    ("--descendants -- true", "goes with --pid"),
    ("--pid 2147483647,x", "'x'"),
    ("--pid 2147483647,", "--pid"),
])
def test_a_wrong_use_is_refused(tmp_path, flags, words):
    assert words in stacklog("record", "--store", tmp_path, *flags.split(), status=2).stderr
