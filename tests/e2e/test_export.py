"""Exports give the same answers as their source."""

import gzip
import os
import pty
import re
import resource

import pytest

from support import Store, require, run, stacklog

START = 1772359200
# Debian's has pprof built. A newer Go would first spend most of a minute compiling it.
GO = "/usr/lib/go/bin/go"


def script(host, pid, period, offset, lost):
    """Ten seconds of two programs on one host."""
    lines = [f"# hostname : {host}", f"# lost samples : {lost}",
             f"# reference time: x = {START + offset}.000000 (TOD) = 0.000000000 (monotonic)",
             "# recorded : 0.000000 to 10.000000"]
    for tick in range(200):
        comm, task = ("db", pid + 1) if tick % 4 == 0 else ("web", pid)
        lines.append(f"{comm} {task}/{task} [{tick % 2:03}] {tick / 20:.6f}: {period} cpu-clock:")
        lines += [["\tffffffff81000cb2 vfs_read+0x2 ([kernel.kallsyms])"],
                  ["\t1a2b0 [unknown] (/lib/libz.so.1)"],
                  [f"\t7f00 JS:render+0x4 (/tmp/perf-{task}.map)"], [], []][tick % 5]
        lines.append(f"\t1200 {comm}_work+0x8 (/bin/{comm})")
        lines.append("\t1100 main+0x1 (/bin/app)" if tick % 7 else "\t0 [truncated] ([unknown])")
    return "\n".join(lines)


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    stores = [Store(tmp_path_factory.mktemp("host") / "store") for _ in range(2)]
    for store, team, text in [(stores[0], "a", script("one", 100, 50000000, 0, 40)),
                              (stores[0], "a", script("one", 100, 50000000, 30, 0)),
                              (stores[1], "b", script("two", 200, 10000000, 5, 20))]:
        store.run("import", "--format", "perf-script", "--label", f"team={team}", "-", input=text)
    return stores


@pytest.mark.parametrize("selection", [
    (), ("--since", f"@{START + 2}", "--until", f"@{START + 35}"),
    ("--since", f"@{START - 60}", "--until", f"@{START + 600}"), ("--comm", "db"),
])
def test_a_slice_answers_as_its_source(hosts, tmp_path, selection):
    source = "--store", hosts[1], *selection
    part = Store(tmp_path / "part.slice")
    hosts[0].run("export", "--format", "stacklog", "-o", part, *source)
    for keys in "function", "host,pid,thread", "label:team":
        assert part.top("--by", keys) == hosts[0].top("--by", keys, *source)
    assert part.top()["quality"]["lost"] > 0
    assert part.top("--cpu", 1)["rows"] == hosts[0].top("--cpu", 1, *source)["rows"]
    assert part.folded() == hosts[0].folded(*source)
    # A filtered slice keeps the share of losses, not their number.
    if "--comm" not in selection:
        assert part.run("timeline", "--json").stdout == hosts[0].run("timeline", "--json",
                                                                     *source).stdout


def test_a_slice_can_be_piped_and_may_be_empty(hosts, tmp_path):
    part = Store(tmp_path / "part.slice")
    result = hosts[0].run("export", "--format", "stacklog", "--comm", "none", text=False)
    assert b"no match" in result.stderr
    part.path.write_bytes(result.stdout)
    assert part.top()["samples"] == 0


def test_perf_script_imports_back(hosts, tmp_path):
    text = hosts[0].run("export", "--format", "perf-script").stdout
    assert re.search(r"^db +101/101 +\[000\] +0\.000000: +50000000 cpu-clock: \n\t", text, re.M)
    again = Store(tmp_path / "again")
    again.run("import", "--format", "perf-script", "-", input=text)
    for keys in "function", "host,pid,thread":
        assert again.top("--by", keys) == hosts[0].top("--by", keys)
    for command in ("report",), ("timeline", "--json"):
        assert again.run(*command).stdout == hosts[0].run(*command).stdout


def test_folded_imports_back(hosts, tmp_path):
    text = hosts[0].run("export", "--format", "folded").stdout
    assert "web;main;web_work;vfs_read_[k] " in text
    assert "db;[truncated];db_work;JS:render_[j] " in text
    again = Store(tmp_path / "again")
    again.run("import", "--format", "folded", "--comm-first", "-", input=text)
    assert again.run("export", "--format", "folded").stdout == text
    for share in "truncated", "unnamed":
        assert again.top()["quality"][share] == hosts[0].top()["quality"][share]


def test_perf_report_is_the_report_with_its_header(hosts):
    assert (hosts[0].run("export", "--format", "perf-report").stdout
            == hosts[0].run("report", "--header").stdout)


def pprof(profile, *flags):
    return run(require(GO), "tool", "pprof", "-top", "-symbolize=none", "-nodefraction=0", *flags,
               profile, env={"GOROOT": ""}).stdout


def test_go_pprof_has_the_total_time(hosts, tmp_path):
    hosts[0].run("export", "--format", "pprof", "-o", tmp_path / "cpu.pb.gz")
    seconds = hosts[0].top()["cpu_seconds"]
    assert f"of {seconds:g}s total" in pprof(tmp_path / "cpu.pb.gz", "-unit=s")


@pytest.mark.parametrize("is_recorded", [False, True])
def test_go_pprof_agrees(hosts, record, tmp_path, is_recorded):
    store = hosts[0]
    if is_recorded:
        store = record("/usr/bin/python3", "-c", "sum(n * n for n in range(5000000))")
    store.run("export", "--format", "pprof", "-o", tmp_path / "cpu.pb.gz")
    top, counted = store.top(), pprof(tmp_path / "cpu.pb.gz", "-sample_index=samples")
    assert f"of {top['samples']} total" in counted
    if is_recorded:
        assert counted.startswith("File: python3") and "<genexpr> (<string>)" in counted
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*)$", counted, re.M)
    theirs = {name: (int(flat), int(total)) for flat, total, name in rows if name != "[truncated]"}
    assert set(theirs) == {row["function"] for row in top["rows"]}
    for name, (flat, total) in theirs.items():
        # pprof merges namesakes, and one stack can hold two: clock_gettime of libc and the vdso.
        ours = [row for row in top["rows"] if row["function"] == name]
        assert flat == sum(row["self"] for row in ours), name
        assert max(row["total"] for row in ours) <= total <= sum(row["total"] for row in ours), name


@pytest.mark.parametrize("form", ["pprof", "stacklog"])
def test_binary_is_refused_on_a_terminal(hosts, form):
    ends = pty.openpty()
    try:
        result = hosts[0].run("export", "--format", form, stdout=ends[1], status=2)
        assert "-o FILE" in result.stderr
    finally:
        for end in ends:
            os.close(end)


@pytest.mark.parametrize("form", ["perf-script", "stacklog"])
@pytest.mark.parametrize("restore_signals", [True, False])
def test_a_failed_write_leaves_the_old_file(hosts, tmp_path, form, restore_signals):
    """Python ignores SIGXFSZ, so the limit either kills the export or fails its write."""
    target = tmp_path / "out"
    target.write_text("old")
    result = hosts[0].run("export", "--format", form, "-o", target, status=None,
                          restore_signals=restore_signals,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)))
    assert result.returncode != 0
    assert restore_signals or "File too large" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_a_format_is_needed(hosts):
    assert "folded" in hosts[0].run("export", status=2).stderr
    assert "svg" in stacklog("export", "--format", "svg", status=2).stderr


@pytest.mark.parametrize("command", [
    "export --format folded", "export --format perf-script", "export --format perf-report",
    "export --format pprof", "report --sort pid,tid,symbol -g folded",
    "report --format tau --header", "report --format opreport", "report --format opreport -l",
])
def test_hostile_names_stay_text(tmp_path, command):
    name = b"\x1b[2J;\xff \x07\xc2\x9b"
    store = Store(tmp_path / "store")
    store.run("import", "--format", "perf-script", "-", text=False,
              input=b"# hostname : %s\n# cpudesc : %s\n%s 7 1.000000: 1000 cpu-clock:\n"
                    b"\t1200 %s+0x1 (/%s)\n" % ((name,) * 5))
    output = store.run(*command.split(), text=False).stdout
    if "pprof" in command:
        output = gzip.decompress(output)
        assert b"\xff " not in output and b"\x1b[2J" not in output
    else:
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", output.decode())
    assert re.search(rb"\\x1b\[2J[;:]\\xff \\x07\\xc2\\x9b", output)
    if command.endswith("format folded"):
        assert output.count(b";") == 1


@pytest.mark.parametrize("form, flags", [("folded", ["--comm-first"]), ("perf-script", [])])
def test_a_name_does_not_turn_its_line_into_a_comment(tmp_path, form, flags):
    store, again = Store(tmp_path / "store"), Store(tmp_path / "again")
    store.run("import", "--format", "perf-script", "-",
              input=" # 1 worker 7 1.000000: 1000 cpu-clock:\n\t1200 main+0x1 (/app)\n")
    again.run("import", "--format", form, *flags, "-",
              input=store.run("export", "--format", form).stdout)
    assert again.folded() == store.folded() == [("\\x23 1 worker", ["main"], 1)]
