"""Selection and the output of top, callers, callees, timeline and diff."""

import json
import os
import re
import shutil
import subprocess

import pytest
from screen import Screen
from support import STACKLOG, Store, compile_workload, run, stacklog

BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
COMMANDS = [["top"], ["callers", "*"], ["callees", "*"], ["timeline"], ["diff", "--base-since=@0"]]


def add(store, at, duration, stacks, *flags):
    """Imports folded stacks at 100 Hz, all dated by the start of their stretch."""
    store.run("import", "--format=folded", "--comm-first", "-F", 100, "--at", at,
              "--duration", duration, *flags, "-", input=stacks)


def parsed(store, *arguments, **options):
    return json.loads(store.run(*arguments, "--json", **options).stdout)


@pytest.fixture(scope="module")
def autumn(tmp_path_factory):
    """Three hours in which Berlin's clocks show 02:00 twice, then a gap and ten minutes more."""
    store = Store(tmp_path_factory.mktemp("autumn") / "store")
    add(store, "2026-10-24T23:00:00Z", "1h", "web;main;serve 36000\n")
    add(store, "2026-10-25T00:00:00Z", "1h", "web;main;serve 36000\ncron;main;zip 360000\n")
    add(store, "2026-10-25T01:00:00Z", "1h", "web;main;serve 36000\nweb;main;serve;log 18000\n")
    add(store, "2026-10-25T05:00:00Z", "10m", "web;main;serve 6000\n")
    return store


def test_two_programs_in_turn_are_told_apart_after_they_are_deleted(tmp_path, record):
    first, second = (compile_workload("service.c", tmp_path / name, "-O1", "-pthread")
                     for name in ("first", "second-has-a-long-name"))
    store = record("sh", "-c", f"""
        {first} burst 0.4 & echo $!; wait; sleep 0.05; date +@%s.%N; sleep 0.05
        {second} system 0.4 & echo $!; wait; rm {first} {second}""")
    first_pid, between, second_pid = store.recording.stdout.split()

    def functions(*arguments):
        return {row["function"] for row in store.top(*arguments)["rows"]} & {
            "compress_logs", "draw_keys"}

    for choice in ("--comm", "first"), ("--pid", first_pid), ("--until", between), ("--exe", first):
        assert functions(*choice) == {"compress_logs"}, choice
    for choice in ("--comm", second.name), ("--pid", second_pid), ("--since", between):
        assert functions(*choice) == {"draw_keys"}, choice

    whole = store.top("--by", "pid")
    assert [row["comm"] for row in whole["rows"] if row["pid"] == int(first_pid)] == ["first"]
    assert whole["samples"] == sum(store.top(side)["samples"] for side in ("--kernel", "--user"))
    assert whole["samples"] == sum(store.top("--cpu", cpus)["samples"] for cpus in ("0", "1-9999"))
    for shift in -0.2, -0.113, 0, 0.157, 0.2:
        cut = f"@{float(between[1:]) + shift:.3f}"
        halves = [store.top(side, cut)["samples"] for side in ("--until", "--since")]
        assert sum(halves) == whole["samples"] and all(halves)


def test_top_as_json(autumn):
    assert autumn.top("--since", "2026-10-25T01:00Z", "--for", "2h", "-n", "2") == {
        "since": "2026-10-25T01:00:00Z", "until": "2026-10-25T03:00:00Z", "samples": 54000,
        "cpu_seconds": 540, "recorded_seconds": 3600,
        "quality": {"lost": 0, "truncated": 0, "unnamed": 0},
        "rows": [
            {"function": "serve", "dso": "[unknown]", "self": 36000, "total": 54000, "cores": 0.1,
             "self_share": pytest.approx(2 / 3), "total_share": 1},
            {"function": "log", "dso": "[unknown]", "self": 18000, "total": 18000, "cores": 0.05,
             "self_share": pytest.approx(1 / 3), "total_share": pytest.approx(1 / 3)}]}


@pytest.mark.parametrize("arguments, since, until", [
    ([], "04:10", "05:10"),
    (["--for=20m"], "04:50", "05:10"),
    (["--at=2026-10-25 02:30 CET"], "01:29", "01:31"),
    (["--at=2026-10-25 02:30 CEST", "--for=1h"], "00:00", "01:00"),
    (["--until=2026-10-25 03:00"], "23:00", "02:00"),
    (["--until=2026-10-25 03:00", "--for=90m"], "00:30", "02:00"),
    (["--since=2026-10-25 01:30", "--until=2026-10-25 03:30"], "23:30", "02:30"),
])
def test_time_options_choose_the_window(autumn, arguments, since, until):
    result = autumn.top(*arguments, env=BERLIN)
    assert (result["since"][11:16], result["until"][11:16]) == (since, until)


def test_a_timeline_across_a_change_of_clocks_and_a_gap(autumn):
    arguments = ("timeline", "--until", "2026-10-25T05:10Z", "--step", "1h")
    text = autumn.run(*arguments, env=BERLIN).stdout
    assert text.startswith("2026-10-25 01:00:00 CEST to 06:10:00 CET: 492000 samples")
    assert re.search(r"^02:00:00 \+0200 +1.10 \|#{36}={4}\| cron \(1.00\)  <- peak\n"
                     r"02:00:00 \+0100 +0.15 \|={5} +\| web \(0.15\)\n"
                     r"03:00:00 \+0100 .* not recording until 06:00:00 \+0100", text, re.M), text
    result = parsed(autumn, *arguments, env=BERLIN)
    assert [step["cores"] for step in result["steps"]] == [0.1, 1.1, 0.15, None, None, None, 0.1]
    assert result["peak"] == result["steps"][1]
    assert result["spike"]["since"] == "2026-10-25T00:00:00Z"
    assert result["spike"]["cause"] == {"comm": "cron", "added_cores": 1}


def test_missing_lines_come_with_the_remedy(autumn):
    result = autumn.run("top", "--by", "line", "--json")
    assert json.loads(result.stdout)["rows"][0]["line"] is None and "--debug-dir" in result.stderr


def test_call_trees_as_json(autumn):
    def shape(node, branches):
        return node["function"], node["total"], [shape(child, branches) for child in node[branches]]

    everything = ("--since", "@0")
    [tree] = parsed(autumn, "callers", "log", *everything)["functions"]
    assert shape(tree, "callers") == ("log", 18000, [("serve", 18000, [("main", 18000, [])])])
    for limit in "--depth=1", "--percent-limit=5":
        [tree] = parsed(autumn, "callees", "main", limit, *everything)["functions"]
        assert shape(tree, "callees") == ("main", 492000, [("zip", 360000, []),
                                                           ("serve", 132000, [])])
        assert tree["callees"][1]["self"] == 114000
    assert "no stack holds a function named 'mai'" in autumn.run("callers", "mai").stdout
    assert parsed(autumn, "callers", "mai")["empty"] == "no_match"


def test_each_way_to_choose_a_base(autumn, tmp_path):
    def changes(*arguments):
        return {row["function"]: (row["change"], row["significant"])
                for row in parsed(autumn, "diff", *arguments)["rows"]}

    expected = {"zip": (-1, True), "log": (0.05, True), "serve": (0, False)}
    current = ("--since", "2026-10-25T01:00Z", "--for", "1h")
    other = Store(tmp_path / "other")
    add(other, "2026-10-25T01:00Z", "30m", "old;serve 18000\nold;zip 180000\n")
    assert changes("--around", "2026-10-25T01:00Z", "--for", "1h") == expected
    assert changes("--base-since", "2026-10-25T00:00Z", *current) == expected
    assert changes("--base-store", other, *current) == expected
    assert changes("--around", "2026-10-25T05:00Z") == {}
    assert "overlap" in autumn.run("diff", "--base-until", "2026-10-25T02:00Z", *current).stderr


def test_both_windows_count_back_from_one_moment(autumn):
    slow_to_open = ["--store", autumn] * 2000
    result = autumn.run("diff", "--base-since=2h", "--base-until=1h", "--since=1h", "--json",
                        *slow_to_open)
    document = json.loads(result.stdout)
    assert document["base"]["until"] == document["since"] and result.stderr == ""


def test_stores_are_merged_and_none_counts_twice(autumn, tmp_path):
    other = Store(tmp_path / "other")
    add(other, "2026-10-25T05:00Z", "10m", "db;main 1200\n", "-F", 10, "--host", "db1")
    found = autumn.top("--store", other, "--store", f"{autumn}/", "--by", "comm")["rows"]
    assert [(row["comm"], row["self"], row["cores"]) for row in found] == [
        ("db", 1200, 0.2), ("web", 6000, 0.1)]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_an_empty_result_says_why(autumn, command):
    for arguments, words in [(["--comm=[kworker"], "no match"),
                             (["--at=2026-10-25T00:30Z"], "idle"),
                             (["--at=2026-10-25T04:00Z"], "not recording")]:
        assert f"no samples ({words}" in autumn.run(*command, *arguments).stdout
        assert parsed(autumn, *command, *arguments)["empty"] == words.replace(" ", "_")


def test_a_sum_that_would_overflow_is_refused(tmp_path):
    store = Store(tmp_path / "store")
    for at in "@1000", "@1001":
        add(store, at, "1s", "a;main 900000000000\n")
    assert store.top("--for", "1s")["cpu_seconds"] == 9e9
    for command in COMMANDS:
        assert "over 2^63" in store.run(*command, status=1).stderr


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_names_stay_text(tmp_path, command):
    store = Store(tmp_path / "store")
    add(store, "@1000", "1s", "a;main 1\n")
    add(store, "@9000", "1s", "e\x1b[2Jvil;\x1b]0\x07bad\udcff\u00e9 100\n")
    keys = [] if command[0].startswith("call") else ["--by=comm,function"]
    text = store.run(*command, *keys).stdout
    assert "\\x1b]0\\x07bad\\xff\u00e9" in text and "\x1b" not in text
    assert "\\\\x1b]0\\\\x07bad\\\\xff" in store.run(*command, *keys, "--json").stdout


def test_an_escaped_name_can_be_pasted_back(tmp_path):
    store = Store(tmp_path / "store")
    add(store, "@1000", "1s", "a\x1bb;bad\udcff 3\nc;good 1\n")
    assert store.top("--function", r"bad\xff")["samples"] == 3
    assert store.top("--comm", r"a\x1bb", "--by", "comm")["rows"][0]["comm"] == r"a\x1bb"
    assert [tree["total"] for tree in parsed(store, "callers", r"bad\xff")["functions"]] == [3]


@pytest.mark.parametrize("arguments, words", [
    ("top --since soon", "--since: 'soon' is not a time; write it like"),
    ("top --until 01/02/2026", "put the year first"),
    ("top --at 2026-10-25T02:30", "it happened twice"),
    ("top --at 2026-03-29T02:30", "the clocks skipped it"),
    ("top --since 1h --until 2h", "must end after it starts"),
    ("top --at 1h --since 2h", "--at cannot go with --since"),
    ("top --for 0", "too short"),
    ("top --pid nginx", "--pid: 'nginx' is not a whole number"),
    ("top --function (", "not a regular expression"),
    ("top --by colour", "'colour' is not a key; choose from"),
    ("top --sort name", "neither self nor total"),
    ("top -n -1", "not a whole number"),
    ("top --sinse 1h", "unrecognized option '--sinse'"),
    ("top nginx", "Too many arguments"),
    ("callers", "which function?"),
    ("callees main --percent-limit 101", "not a percentage"),
    ("timeline --step 1ms", "give a longer --step"),
    ("diff", "give --around"),
    ("diff --around 1h --since 2h", "--around sets both windows"),
])
def test_wrong_usage_is_named(autumn, arguments, words):
    result = autumn.run(*arguments.split(), status=2, env=BERLIN)
    assert words in result.stderr.splitlines()[0] and result.stdout == ""


def test_help_is_also_a_command():
    assert stacklog("help").stdout == stacklog("--help").stdout
    assert stacklog("help", "top").stdout == stacklog("top", "--help").stdout
    assert "there is no command 'tpo'" in stacklog("help", "tpo", status=2).stderr


def test_a_store_that_cannot_be_read_is_named_with_the_remedy(autumn, tmp_path):
    def refusal(*command):
        [line] = run(*command, status=1).stderr.splitlines()
        assert str(command[-1]) in line
        return line

    (tmp_path / "notes.txt").write_text("not a store\n")
    assert "--store" in refusal(STACKLOG, "top", "--store", tmp_path / "missing")
    assert "not a stacklog store" in refusal(STACKLOG, "top", "--store", tmp_path / "notes.txt")
    assert "not a stacklog store" in refusal(STACKLOG, "top", "--store", tmp_path)

    locked = shutil.copytree(autumn, tmp_path / "locked")
    locked.chmod(0)
    unprivileged = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    assert re.search("Permission denied.*group",
                     refusal(*unprivileged, STACKLOG, "top", "--store", locked))
    locked.chmod(0o700)


@pytest.mark.parametrize("environment, has_colour", [
    ({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(autumn, background, environment, has_colour):
    screen = Screen(background, STACKLOG, "top", "--store", autumn, env=environment)
    assert ("\x1b[" in screen.read_until("main")) == has_colour


def test_a_timeline_fits_a_narrow_terminal(autumn, background):
    screen = Screen(background, STACKLOG, "timeline", "--store", autumn, columns=64,
                    env={"NO_COLOR": "1"})
    peak = screen.read_until("<- peak").splitlines()[-1]
    assert "|" + "#" * 13 + "| web" in peak and len(peak) <= 64


def test_watching_follows_the_store_and_fits_the_screen(tmp_path, background):
    store = Store(tmp_path / "store")
    add(store, "@1000", "5s", "".join(f"a;early{number} 1\n" for number in range(30)))
    screen = Screen(background, STACKLOG, "top", "--store", store, "--watch=50ms", lines=12)
    assert screen.read_until("shows all").count("early") == 7
    add(store, "@2000", "5s", "a;late 1\n")
    screen.read_until("late")
    assert "early" not in screen.read_until("late")


def test_a_closed_pipe_ends_watching_quietly(autumn, background):
    watcher = background(STACKLOG, "top", "--store", autumn, "--watch", "10ms", "--json",
                         stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert json.loads(watcher.stdout.readline()) == json.loads(watcher.stdout.readline())
    watcher.stdout.close()
    assert watcher.stderr.read() == b""


def test_the_environment_names_the_default_store(autumn):
    assert "6000 samples" in stacklog("top", env={"STACKLOG_STORE": str(autumn)}).stdout
