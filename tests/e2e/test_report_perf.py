"""Real perf is the oracle: one recording, reported by perf and by us."""

import collections
import re

import pytest

from report_text import comment, parse_graph, parse_report
from support import Store, compile_workload, require, require_root, run


class Recording:
    def __init__(self, directory, *flags):
        require_root()
        self.directory = directory
        self.data = directory / "perf.data"
        program = compile_workload("recursive_threads.c", directory / "recurse", "-O1", "-g",
                                   "-fno-omit-frame-pointer", "-pthread")
        self.perf("record", "-q", "--no-buildid-cache", "-e", "cpu-clock", "-F", 997,
                  "--sample-cpu", "-o", self.data, *flags, "--", program, 250)
        self.text = self.script("--header")
        self.store = self.imported(self.text, "store")

    def perf(self, *arguments):
        return run(require("perf"), *arguments, env={"PERF_CONFIG": "/dev/null"}).stdout

    def script(self, *flags):
        return self.perf("script", "-i", self.data, *flags)

    def report(self, *flags):
        return self.perf("report", "-i", self.data, "--stdio", "--percentage", "relative", *flags)

    def imported(self, text, name):
        store = Store(self.directory / name)
        store.run("import", "--format", "perf-script", "-", input=text)
        return store


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("perf"), "-g")


UNNAMED = re.compile(r"([A-Za-z_.\[][^ %]*\+)?0x[0-9a-f]+$|\b(0{16}|0)$|\[unknown\]$")


def comparable(text):
    """Code without a name is left out: we spell it our way, and give it one row, not two."""
    rows = []
    for row in parse_report(text):
        if not UNNAMED.search(row.cells[-1]):
            # Perf now and then calls the remainder of a fractal graph inlined.
            graph = [UNNAMED.sub("?", line).replace("[...] (inlined)", "[...]")
                     for line in row.graph]
            layout = sorted(re.match(r"[ |-]*", line)[0].replace("|", " ")
                            for line in graph if line)
            rows.append((row.cells, parse_graph(graph), layout))
    return sorted(rows)


def shares(text):
    return [row.cells[0] for row in parse_report(text) if not UNNAMED.search(row.cells[-1])]


@pytest.mark.parametrize("flags", [
    "",
    "--no-children",
    "--no-children -g caller",
    "-g callee",
    "-g graph,0",
    "--no-children -g graph,0,callee,count",
    "-g fractal,5",
    "--no-children -g fractal,10",
    "-g none -n",
    "--no-children -n",
    "--percent-limit 3",
    "--no-children --percent-limit 2.5",
    "--sort comm",
    "--sort dso,sym",
    "--sort dso,sym --no-children",
    "--sort dso",
    "--sort dso,comm --no-children",
    "--sort pid",
    "--sort overhead",
    "--sort overhead,dso,sym --no-children",
    "--sort overhead_children,dso",
    "--sort comm,overhead --no-children",
    "--max-stack 0",
    "--max-stack 2",
    "--max-stack 4 -g graph,0",
    "--max-stack 3 --no-children",
    "--max-stack 3 --no-children -g caller",
    "--max-stack 3 -g callee",
    # Under a filter perf renormalises its rows but not its branches, so compare those as counts.
    "--comms io -g graph,0,count",
    "--comms io,recurse --no-children -g graph,0,count",
    "--dsos recurse --no-children -g graph,0,count",
    "--symbols spin,descend --no-children -g graph,0,count",
    "--comms io --dsos recurse --symbols spin --no-children -g none",
])
def test_rows_and_branches_are_perfs(recording, flags):
    theirs = recording.report(*flags.split())
    ours = recording.store.run("report", "--stdio", *flags.split()).stdout
    assert comparable(theirs)
    assert comparable(ours) == comparable(theirs)
    assert shares(ours) == shares(theirs)
    titles = "# Overhead" if "--no-children" in flags else "# Children"
    assert comment(ours, titles).split() == comment(theirs, titles).split()
    for start in "# Samples:", "# Event count", "# Total Lost":
        assert comment(ours, start) == comment(theirs, start)


def test_rows_by_symbol_alone_add_up_to_perfs(recording):
    """Where several files have unnamed code, perf now and then splits a function's row in two."""
    def samples(text):
        counts = collections.Counter()
        for row in parse_report(text):
            if not UNNAMED.search(row.cells[-1]):
                counts[row.cells[-1]] += int(row.cells[1])
        return counts

    flags = "--sort", "sym", "--no-children", "-n", "-g", "none"
    theirs = samples(recording.report(*flags))
    assert theirs["[.] spin"] > 0
    assert samples(recording.store.run("report", *flags).stdout) == theirs


def test_the_recording_has_recursion_threads_and_the_kernel(recording):
    stacks = recording.store.folded()
    assert {stack.comm for stack in stacks} == {"recurse", "pool worker 1", "io"}
    assert stacks.share(lambda stack: stack.frames.count("descend") > 2) > 0.05
    assert stacks.share(lambda stack: stack.frames.count("ping") > 2) > 0.05
    assert stacks.holding("vfs_read_[k]").samples > 0


@pytest.mark.parametrize("style", ["flat", "folded"])
def test_chains_are_perfs(recording, style):
    def frames(line):
        return [UNNAMED.sub("?", frame) for frame in line.split(";")]

    def chains(text):
        return sorted((row.cells, sorted(frames(line) for line in row.graph if line))
                      for row in parse_report(text) if row.cells[-1] == "[.] spin")

    flags = "--no-children", "-g", style
    assert chains(recording.store.run("report", *flags).stdout) == chains(recording.report(*flags))


def test_columns_are_where_perf_puts_them(recording):
    def head(text):
        lines = text[text.index("# Total Lost"):].split("\n")
        return lines[:9]

    flags = "-n", "--sort", "comm", "-g", "none"
    assert head(recording.store.run("report", *flags).stdout) == head(recording.report(*flags))


def test_the_header_is_the_recordings(recording):
    ours = recording.store.run("report", "--header").stdout
    for key in "captured on", "hostname", "os release", "arch", "nrcpus online", "total memory":
        assert comment(ours, f"# {key}") == comment(recording.text, f"# {key}")


def by_thread(store):
    return sorted((row["thread"], row["function"], row["self"], row["total"])
                  for row in store.top("--by", "thread,function")["rows"]
                  if not UNNAMED.search(row["function"]))


@pytest.mark.parametrize("flags", [
    "-F +pid",
    "-F -cpu",
    "-F +misc",
    "-F -period",
    "-F -event",
    "-F -symoff",
    "-F comm,tid,time,ip,sym,dso",
    "-F comm,pid,tid,cpu,time,period,event,ip,sym,symoff,dso",
    "-F comm,tid,ip,sym,dso",
    "-F comm,tid,period,event,ip,sym,dso",
    "--ns",
    "--reltime",
    "--show-task-events --show-mmap-events --show-lost-events",
])
def test_any_usual_fields_give_the_same_profile(recording, flags):
    store = recording.imported(recording.script(*flags.split()), flags)
    assert by_thread(store) == by_thread(recording.store)


@pytest.mark.parametrize("fields",
                         ["+pid", "comm,tid,ip,sym,dso", "comm,tid,time,ip,sym", "ip,sym"])
def test_samples_without_stacks_keep_their_leaf(recording, fields):
    def leaves(store):
        return {row["function"]: row["self"] for row in store.top()["rows"]
                if row["function"] in ("spin", "descend")}

    store = recording.imported(recording.script("-G", "-F", fields), "flat" + fields)
    assert store.top()["samples"] == recording.store.top()["samples"]
    assert leaves(store) == leaves(recording.store)


def test_threads_join_their_process_when_pids_are_given(recording):
    store = recording.imported(recording.script("-F", "+pid"), "pids")
    assert {stack.comm for stack in store.folded()} == {"recurse"}
    assert len(parse_report(store.run("report", "--sort", "pid", "-g", "none").stdout)) == 1
    assert len(parse_report(store.run("report", "--sort", "tid", "-g", "none").stdout)) == 3
