"""What must hold of every runtime. Each has a file of its own for what is particular to it."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import chains
import support
from chains import RUNTIMES
from spinners import start_recorder
from support import wait_for

NOBODY = 65534
every_runtime = pytest.mark.parametrize("name", RUNTIMES)


@pytest.fixture(scope="module")
def directory():
    """Unlike pytest's own, another user can read it."""
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o755)
        yield Path(path)


@pytest.fixture(scope="module")
def commands(directory):
    return {name: chains.prepare(name, directory) for name in RUNTIMES}


def shell_words(*words):
    return shlex.join(map(str, words))


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def cpu_seconds(pid):
    """A process that has gone has none."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def stop(store):
    store.recording.terminate()
    assert store.recording.wait() == 0, store.recording.stderr.read()


def runtime_file(name, command, background):
    process = background(*command, 60)
    path = wait_for(lambda: chains.mapped_runtime(name, process.pid))
    process.kill()
    return Path(path)


@every_runtime
def test_it_is_named_in_a_container_as_another_user_with_its_file_deleted(
        name, commands, background, tmp_path):
    """The agent comes only after the file has gone, and the path leads to another by then."""
    support.require_root()
    original, copy = runtime_file(name, commands[name], background), tmp_path / "copy"
    copy.write_bytes(original.read_bytes())
    copy.chmod(0o755)
    outside = background(
        "unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec",
        f"mount --bind {copy} {original}; setpriv --reuid {NOBODY} --regid {NOBODY} "
        f"--clear-groups {shell_words(*commands[name], 100)} & read line; "
        f"umount --lazy {original}; echo; wait", cwd="/", stdin=subprocess.PIPE,
        stdout=subprocess.PIPE)
    shell = wait_for(lambda: children(outside.pid))[0]
    pid, = wait_for(lambda: [pid for pid in children(shell) if cpu_seconds(pid) > 0.8])
    os.write(outside.stdin.fileno(), b"\n")
    assert outside.stdout.readline()
    copy.unlink()

    store = start_recorder(background, tmp_path / "store", "--pid", pid, "-F", 499)
    wait_for(lambda: store.path.exists() and store.folded(status=None).where(chains.is_named))
    since, spent = time.time(), cpu_seconds(pid)
    wait_for(lambda: cpu_seconds(pid) > spent + 0.6)
    stop(store)
    stacks = store.folded("--since", f"@{since:.3f}").where(chains.calls)
    assert stacks.samples > 200
    assert stacks.share(lambda stack: "[truncated]" not in stack.frames) >= 0.99
    assert chains.programs(stacks) == {"Chain"}
    assert stacks.samples >= 0.9 * store.folded("--since", f"@{since:.3f}").samples


@pytest.fixture(scope="module")
def after_exec(commands, directory, tmp_path_factory):
    """Python runs First, and then becomes each runtime, which runs Chain. Returns the store."""
    first = chains.prepare("python", directory, "First")
    code = (f"import os, runpy, sys; rest = sys.argv[1:]; sys.argv[1:] = ['0.2']; "
            f"runpy.run_path('{first[1]}'); os.execv(rest[0], rest)")
    script = "; ".join(shell_words(first[0], "-c", code, *command, 1.5)
                       for command in commands.values())
    return support.record(tmp_path_factory.mktemp("exec") / "store", "sh", "-ec", script)


@every_runtime
def test_exec_of_another_runtime_takes_nothing_from_the_first(name, commands, after_exec):
    rows = after_exec.top("--by", "pid", "--function", "inner (First.py)")["rows"]
    pid = sorted(int(row["pid"]) for row in rows)[list(RUNTIMES).index(name)]
    stacks = after_exec.folded("--pid", pid)
    assert stacks.where(lambda stack: chains.is_named(stack, "First")).samples > 30
    assert stacks.where(chains.is_named).samples > 100
    assert not stacks.where(lambda stack: len(chains.programs([stack])) > 1)
    if name != "python":
        assert chains.programs(stacks.where(lambda stack: stack.comm != "python3")) == {"Chain"}


@every_runtime
def test_doctor_lists_it_with_its_version(name, after_exec):
    assert re.search(rf"^  read +{RUNTIMES[name].title} \d+\.\d+\S* \(/.*\): script frames in",
                     after_exec.run("doctor").stdout, re.M)


@every_runtime
def test_processes_that_live_50_ms_never_get_anothers_names(name, directory, record):
    """With no randomization, each has its functions where the last one had its own."""
    stems = ["Alpha", "Bravo"]
    pair = [chains.prepare(name, directory, stem) for stem in stems]
    runs = [shell_words("env", f"JOB={stem}", *command, seconds)
            for seconds in (1, 0.05, 0.05, 0.05) for stem, command in zip(stems, pair)]
    del runs[1]
    store = record("setarch", "--addr-no-randomize", "sh", "-ec", "; ".join(runs),
                   flags=["--label-env", "JOB"])
    assert store.top()["quality"]["lost"] == 0
    assert len(store.top("--by", "pid", "--label", "JOB=Bravo")["rows"]) == 3
    assert chains.programs(store.folded("--label", "JOB=Alpha")) == {"Alpha"}
    assert chains.programs(store.folded("--label", "JOB=Bravo")) == {"Bravo"}


def test_only_the_chosen_runtimes_are_read(commands, record):
    script = "; ".join(shell_words(*commands[name], 0.4) for name in ("python", "ruby", "php"))
    store = record("sh", "-ec", script, flags=["--runtimes", "ruby,php", "--no-python"])
    assert {row["dso"] for row in store.top()["rows"]} & {"[python]", "[ruby]", "[php]"} == {
        "[ruby]", "[php]"}
    assert re.search(r"not read CPython 3\.11\.\d+ .*--runtimes", store.run("doctor").stdout)
    store = record(*commands["php"], 0.3, flags=["--runtimes", "none"])
    assert store.folded().samples > 100 and not chains.programs(store.folded())


def test_an_unknown_runtime_is_refused_with_those_that_there_are(tmp_path):
    refusal = support.stacklog("record", "--store", tmp_path, "--runtimes", "jvm,cobol", "--",
                               "true", status=2).stderr
    assert "'cobol'" in refusal and all(name in refusal for name in RUNTIMES)


# A turn is measured in CPU time, so that a process slow to start still reaches its script.
RUN_UNTIL_TICK = """run() {
    kill -CONT $1
    until [ $(cut -d ' ' -f 14 /proc/$1/stat) -ge $2 ]; do sleep 0.03; done
    kill -STOP $1
}"""


@pytest.mark.matrix
@every_runtime
def test_200_processes_stay_inside_the_budget(name, commands, background, tmp_path):
    """They take turns, and none ends, so that the agent knows all of them at once."""
    one = shell_words(*commands[name], 1000)
    store = start_recorder(
        background, tmp_path / "store", "-F", 499, "--", "sh", "-c",
        f"{RUN_UNTIL_TICK}; for n in $(seq 200); do {one} & run $! 8; all=\"$all $!\"; done; "
        f"for pid in $all; do run $pid 20; done; "
        f"sleep 1; touch {tmp_path}/done; sleep 100")
    wait_for((tmp_path / "done").exists, timeout=200)
    status = json.loads(store.run("status", "--json").stdout)
    named = store.top("--by", "pid", "--function", "inner")["rows"]
    print(f"{name}: {status['agent']['memory_bytes'] >> 20} MB, {len(named)} named")
    assert len(named) == 200
    assert status["agent"]["memory_bytes"] < 64 << 20
    assert not any(status["lost"].values())
