"""The three layouts of `report`, on samples whose figures are known."""

import re

import pytest

from report_text import comment, parse_graph, parse_report, parse_tau
from support import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def load(store, text, *flags):
    store.run("import", "--format", "folded", "--comm-first", "-F", 100, "--at", "@1772359200",
              *flags, "-", input=text)
    return store


def test_a_report_states_its_window_and_quality(store):
    load(store, "app;main;hot 6\napp;[truncated];hot 2\napp;main;libz.so+0x1000 2\n")
    text = store.run("report", "--no-children", env={"TZ": "UTC"}).stdout
    assert re.match(r"# 2026-03-01 10:00:00 .* UTC: 10 samples, 0.0% lost, 20.0% truncated, "
                    r"20.0% unnamed\n", text)
    assert parse_graph(parse_report(text)[0].graph) == [
        ("hot",), ("hot", "20.00% [truncated]"), ("hot", "60.00% main")]
    filtered = store.run("report", "--symbols", "hot").stdout
    assert "8 samples, 0.0% lost, 25.0% truncated, 0.0% unnamed" in filtered
    assert [row.cells[:2] for row in parse_report(filtered)] == [("100.00%", "100.00%")]


def test_overloads_have_a_row_each_but_address_randomisation_splits_nothing(store):
    store.run("import", "--format", "perf-script", "-", input="".join(
        f"app 7 1.000000: 1000 cpu-clock:  {start + offset:x} f+0x{offset:x} (/app)\n"
        for start, offset in [(0x55a01200, 4), (0x55a01200, 9), (0x56bb3200, 4), (0x55a01300, 4)]))
    rows = parse_report(store.run("report").stdout)
    assert [row.cells[0] for row in rows] == ["75.00%", "25.00%"]


@pytest.mark.parametrize("form", ["perf", "opreport", "tau"])
def test_an_empty_report_says_why(store, form):
    load(store, "app;main 1\n")
    assert "no match" in store.run("report", "--format", form, "--comm", "other").stdout


@pytest.mark.parametrize("flags", [(), ("--no-children",), ("-g", "callee"), ("-g", "flat")])
def test_very_deep_recursion_is_reported_whole(store, flags):
    load(store, "app;main;" + "again;" * 100000 + "leaf 3\n")
    row = next(row for row in parse_report(store.run("report", *flags).stdout)
               if row.cells[-1] == "[.] leaf")
    assert sum(line.endswith("again") for line in row.graph) == 100000


def test_a_fork_at_each_of_a_thousand_levels(store):
    load(store, "".join("app;" + "again;" * depth + "leaf 1\n" for depth in range(1, 1001)))
    rows = parse_report(store.run("report", "--no-children").stdout)
    assert [row.cells[0] for row in rows] == ["100.00%"]
    assert sum(line.endswith("again") for line in rows[0].graph) == 996


@pytest.mark.parametrize("flags", ["--sort srcline", "-g sideways", "--percent-limit 101", "-l",
                                   "--format tau -n", "--format html"])
def test_wrong_usage_exits_2(store, flags):
    assert load(store, "app;main 1\n").run("report", *flags.split(), status=2).stderr


OPREPORT = "".join(f"{comm} {pid} 1.000000: 1000 cpu-clock:\n\t1200 {symbol}+0x1 ({path})\n" * count
                   for comm, pid, symbol, path, count in [
                       ("pypy", 7, "Loop 1", "/tmp/perf-7.map", 4),
                       ("pypy", 7, "memcpy", "/lib/libc.so.6", 1),
                       ("xz", 8, "memcpy", "/lib/libc.so.6", 1)])


def test_opreport_lists_images_under_applications(store):
    store.run("import", "--format", "perf-script", "-", input="# cpudesc : Some CPU\n" + OPREPORT)
    lines = store.run("report", "--format", "opreport").stdout.splitlines()
    assert lines[0] == "CPU: Some CPU"
    assert lines[1].startswith("Counted cpu-clock events")
    assert [line for line in lines if re.match(r"\s+\d", line)] == [
        "        5 83.3333 pypy",
        "\t        4 80.0000 7.jo",
        "\t        1 20.0000 libc.so.6",
        "        1 16.6667 xz",
        "\t        1 100.0000 libc.so.6"]
    assert store.run("report", "--format", "opreport", "-l").stdout.splitlines()[3:] == [
        "samples  %        image name               symbol name",
        "4        66.6667  7.jo                     Loop 1",
        "2        33.3333  libc.so.6                memcpy"]


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_tau_has_a_block_for_each_rank(store, variable):
    load(store, "job;main;solve;solve 30\njob;main 10\n", "--label", f"{variable}=10")
    load(store, "job;main;solve 10\n", "--label", f"{variable}=2")
    load(store, "launcher;poll 5\n")
    text = store.run("report", "--format", "tau").stdout
    assert list(parse_tau(text).items()) == [
        ("NODE 2;CONTEXT 0;THREAD 0", {"solve": (100, 100, 100), "main": (100, 0, 100)}),
        ("NODE 10;CONTEXT 0;THREAD 0", {"main": (100, 100, 400), "solve": (75, 300, 300)}),
        ("FUNCTION SUMMARY (total)", {"main": (100, 100, 500), "solve": (80, 400, 400)}),
        ("FUNCTION SUMMARY (mean)", {"main": (100, 50, 250), "solve": (80, 200, 200)})]
    assert "CPU time" in text
    assert "5 samples" in comment(text, "# Left out")
    assert "1.60x" in comment(text, "#    10")


def test_without_ranks_each_process_is_a_node(store):
    store.run("import", "--format", "perf-script", "-", input="".join(
        f"app {task} 1.000000: 1000000 cpu-clock:\n\t1200 {name}+0x1 (/app)\n"
        for task, name in [("30/31", "helper"), ("30/30", "second"), ("20/20", "first")]))
    blocks = parse_tau(store.run("report", "--format", "tau").stdout)
    assert [(title, *rows) for title, rows in blocks.items()][:3] == [
        ("NODE 0;CONTEXT 0;THREAD 0", "first"), ("NODE 1;CONTEXT 0;THREAD 0", "second"),
        ("NODE 1;CONTEXT 0;THREAD 1", "helper")]
