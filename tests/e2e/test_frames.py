"""--frames, and the filters and keys that find code by its file, its name or its parent."""

import json
import sys

import pytest
import support
from nodes import debian_node
from support import WORKLOADS, Store, require, stacklog

CHAIN = WORKLOADS / "cpython" / "chain.py"
COMPRESS = """
import os, time, zlib
def pack():
    while time.thread_time() < 0.3:
        zlib.compress(os.urandom(1 << 16))
pack()
"""
DERIVE = """
function derive() { require('crypto').pbkdf2Sync('a', 'b', 20000, 32, 'sha256'); }
while (process.cpuUsage().user < 600000) derive();
"""


def imported(path, text, *flags):
    stacklog("import", "--format=folded", "--comm-first", "--store", path, "--at=@1772359200",
             *flags, "-", input=text)
    return Store(path)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return support.record(tmp_path_factory.mktemp("frames") / "store", "sh", "-c",
                          '"$0" "$1" 0.4; "$0" -c "$2"; true', sys.executable, CHAIN, COMPRESS)


def test_own_frames_of_python_are_the_script_and_the_libraries_that_it_calls(python):
    whole, own = python.folded(), python.folded("--frames=own")
    assert own.samples == whole.samples and whole == python.folded("--frames=all")
    inner = own.holding("inner (chain.py)")
    assert inner.samples == whole.holding("inner (chain.py)").samples > 50
    assert max(inner, key=lambda stack: stack.count).frames == [
        f"{name} (chain.py)" for name in ("<module>", "descend", "outer", "middle", "inner")]
    rows = python.top("--frames=own", "--function=^pack ", "--by=dso")["rows"]
    assert rows[0]["dso"].startswith("libz.so")
    assert not [row for row in rows if row["dso"].startswith(("python", "libpython", "[kernel"))]
    assert python.top("--frames=own")["rows"][0]["dso"] == "[python]"


def test_own_frames_of_node_leave_out_its_engine(record):
    store = record(debian_node(), "-e", DERIVE)

    def files(frames):
        return {row["dso"].split(".")[0] for row in store.top(
            "--frames", frames, "--function=^derive ", "--by=dso")["rows"]}
    assert {"[v8]", "libcrypto", "libnode"} <= files("user")
    assert {"[v8]", "libcrypto"} <= files("own") and not {"node", "libnode"} & files("own")


def test_time_goes_to_the_nearest_kept_caller(tmp_path):
    store = imported(tmp_path / "store", "a;main;read;vfs_read_[k] 3\nkworker;work_[k] 2\n"
                     "py;Py_RunMain;run (a.py);_PyEval_EvalFrameDefault 5\npy;Py_Initialize 1\n")
    assert sorted(store.folded("--frames=own")) == [
        ("a", ["main", "read"], 3), ("kworker", ["[kernel]"], 2), ("py", ["Py_Initialize"], 1),
        ("py", ["run (a.py)"], 5)]
    assert store.folded("--frames=user", "--kernel", "--comm=a") == [("a", ["main", "read"], 3)]
    for command in "top", "report", "callees main", "timeline --by=function":
        assert "vfs_read" in store.run(*command.split()).stdout
        assert "vfs_read" not in store.run(*command.split(), "--frames=user").stdout
    assert "all user own" in store.run("top", "--frames=mine", status=2).stderr


def test_a_file_and_its_unnamed_code_can_be_selected(python):
    by_file = next(row for row in python.top("--by=dso")["rows"] if row["dso"].startswith("libz."))
    assert python.top("--dso", by_file["dso"])["samples"] == by_file["self"]
    assert by_file["dso"] in python.top("--dso=libz.so.9")["hint"]
    name = f"[unnamed in {by_file['dso']}]"
    [tree] = json.loads(python.run("callers", name, "--json").stdout)["functions"]
    assert tree["function"] == name
    assert 0 < tree["total"] == python.top("--function", name)["samples"] <= by_file["total"]


@pytest.mark.parametrize("name", ["main.(*Server).run", "void a.B.main(java.lang.String[])",
                                  "Row::operator[](int)"])
def test_a_name_that_is_no_regular_expression_can_be_pasted(tmp_path, name):
    store = imported(tmp_path / "store", f"a;main;{name} 3\na;main;other 4\n")
    assert store.top("--function", name)["samples"] == 3


def test_short_commands_add_up_under_their_parent(record):
    store = record(require("bash"), "-c", "echo $$; for ((i = 0; i < 100; i++)); do /bin/true; "
                   "for ((j = 0; j < 100; j++)); do :; done; done")
    shell = int(store.recording.stdout)
    [row] = [row for row in store.top("--by=parent")["rows"] if row["ppid"] == shell]
    assert row["parent"] == "bash" and row["self"] == store.top("--ppid", shell)["samples"]


def test_a_base_is_chosen_by_a_filter(tmp_path):
    for track, count in ("stable", 100), ("canary", 400):
        store = imported(tmp_path / "store", f"api;main;parse {count}\ncron;main;parse 7\n",
                         f"--label=track={track}", "--label=zone=eu")
    store = imported(store.path, "api;main;parse 9\n", "--label=track=stable", "--label=zone=us")
    rows = json.loads(store.run("diff", "--json", "--base-label=track=stable", "--comm=api",
                                "--label=track=canary,zone=eu").stdout)["rows"]
    assert [(row["base_samples"], row["samples"]) for row in rows] == [(100, 400)]


def test_streamed_rows_are_one_line_of_json(tmp_path):
    store = imported(tmp_path / "store", "".join(f"a;f{i} 1\n" for i in range(2000)))
    assert store.run("top", "-n0", "--json").stdout.count("\n") == 1
    assert len(store.top()["rows"]) == 2000 and store.top("--comm=b")["rows"] == []


def test_a_report_of_a_very_deep_stack_stops_at_a_stated_depth(tmp_path):
    store = imported(tmp_path / "store", "a;" + ";".join(f"f{i}" for i in range(10000)) + " 1\n")
    report = store.run("report", "--no-children")
    assert "graphs stop after 127 frames" in report.stderr
    assert "f9873\n" in report.stdout and "f9872\n" not in report.stdout
    assert store.run("report").stdout.count("\n") < 10000 * 140
