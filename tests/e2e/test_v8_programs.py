"""TypeScript's compiler at work, against its own text and against V8's own profiler."""

import collections
import datetime
import itertools
import json
from pathlib import Path

import pytest

from nodes import (NEWEST, OTHER_BUILDS, SCRIPTS, UNNAMED, Recording, functions, node_of,
                   script_frames)
from support import require, run

MATRIX = [pytest.param(NEWEST, marks=pytest.mark.matrix), *OTHER_BUILDS]


@pytest.fixture(scope="module")
def library():
    return Path(require("tsc")).resolve().parents[1] / "lib"


@pytest.fixture(scope="module")
def compiling(library):
    return [library / "tsc.js", "--noEmit", "--target", "esnext", "--lib", "esnext,dom",
            library / "typescript.d.ts", library / "tsserverlibrary.d.ts"]


@pytest.fixture(scope="module")
def graph(library):
    return json.loads(run(require("node"), SCRIPTS / "call_graph.js", library / "typescript.js",
                          library / "tsc.js").stdout)


@pytest.fixture(scope="module", params=["path", *MATRIX])
def recording(request, compiling, tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("tsc") / "store", [node_of(request.param)],
                     {"tsc": compiling}, lingers=False)


def test_stacks_are_whole_and_named_after_the_first_second(recording):
    start = datetime.datetime.fromisoformat(recording.store.top()["since"])
    stacks = recording.stacks("tsc", "--since", f"@{start.timestamp() + 1:.3f}")
    frames = sum(stack.count * len(script_frames(stack)) for stack in stacks)
    unnamed = sum(stack.count * script_frames(stack).count(UNNAMED) for stack in stacks)
    print(f"{stacks.samples} samples, {stacks.whole_share():.2%} whole, "
          f"{1 - unnamed / frames:.2%} of {frames} frames named")
    assert stacks.samples > 500
    assert stacks.whole_share() >= 0.99
    assert unnamed <= 0.01 * frames


def test_no_function_has_a_caller_that_does_not_call_it(recording, graph):
    def can_call(caller, callee):
        callers = graph["callers"][callee]
        return caller in callers or ("" in callers and caller not in graph["lines"])

    calls = collections.Counter()
    for stack in recording.stacks("tsc"):
        for caller, callee in itertools.pairwise(functions(stack)):
            if callee in graph["callers"] and caller != UNNAMED:
                calls[caller, callee] += stack.count * (f"{callee} (tsc.js)_[j]" in stack.frames)
    calls = +calls
    print(f"{calls.total()} calls checked, of {len(calls)} kinds")
    assert len(calls) > 200
    assert {call: count for call, count in calls.items() if not can_call(*call)} == {}


def test_each_line_is_within_its_function(recording, graph):
    rows = [row for row in recording.rows("tsc", "--by", "line")
            if row["function"].removesuffix(" (tsc.js)") in graph["lines"] and row["dso"] == "[v8]"]
    placed = [row for row in rows if ":" in (row["line"] or "")]
    share = sum(row["total"] for row in placed) / sum(row["total"] for row in rows)
    print(f"{share:.2%} of the frames have a line")
    assert share > 0.9
    assert [row for row in placed
            if not any(first <= int(row["line"].split(":")[1]) <= last
                       for first, last in graph["lines"][row["function"].split(" (")[0]])] == []


@pytest.mark.matrix
@pytest.mark.parametrize("build", ["path", NEWEST])
def test_the_hottest_functions_are_those_of_v8s_own_profiler(build, compiling, tmp_path):
    flags = ["--cpu-prof", f"--cpu-prof-dir={tmp_path}", "--cpu-prof-name=own.json"]
    recording = Recording(tmp_path / "store", [node_of(build)], {"tsc": [*flags, *compiling]})
    ours, theirs = collections.Counter(), collections.Counter()
    for node in json.loads((tmp_path / "own.json").read_text())["nodes"]:
        if node["callFrame"]["url"].endswith("tsc.js") and node["callFrame"]["functionName"]:
            theirs[node["callFrame"]["functionName"]] += node["hitCount"]
    # V8's profiler gives the collector's time to no function.
    for stack in recording.stacks("tsc"):
        frames = script_frames(stack)
        if (frames and frames[-1].endswith("(tsc.js)")
                and not any("CollectGarbage" in frame for frame in stack.frames)):
            ours[functions(stack)[-1]] += stack.count

    def hottest(counts, many):
        return {name for name, _ in counts.most_common(many)}

    print([(name, f"{count / ours.total():.1%}", f"{theirs[name] / theirs.total():.1%}")
           for name, count in ours.most_common(10)])
    print(f"{len(hottest(ours, 10) & hottest(theirs, 10))} of the ten hottest are the same")
    # The tenth has some 25 samples, and the thirtieth is within the noise of that. The reverse does
    # not hold: V8's profiler also ranks thin wrappers, such as resolveName(), among its hottest.
    assert len(hottest(ours, 10) & hottest(theirs, 30)) >= 8
