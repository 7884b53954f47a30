"""rdoc at work, against Ruby's own view of it. Run with -s, it prints its figures."""

import collections
import datetime
import json
import re

import pytest

import rubies
import support

pytestmark = pytest.mark.matrix

SCRIPT = rubies.WORKLOADS / "document.rb"
SECONDS = 8
# Instructions call these for a look-up in a hash, an interpolation or a case. Whether they do, and
# under which frame, depends on tracing and on YJIT.
INSTRUCTIONS_CALL = ("hash", "eql?", "to_s", "===")


def bare(label):
    """Only later versions put the class into a label."""
    return re.sub(r"[A-Z][\w:]*[#.](?=[^ ]+$)", "", label)


def places(stack):
    """As a backtrace has them: a label and a file, which for a method in C is its caller's."""
    found, file = [], ""
    for frame in rubies.ruby_frames(stack):
        label, *own_file = re.fullmatch(r"(.*?)(?: \((eval|[^()]*)(?: at .*)?\))?", frame).groups()
        file = own_file[0] or file
        found.append((bare(label), file))
    return found


def own_view(ruby, mode, seconds, directory):
    output = support.run(*ruby, SCRIPT, mode, seconds, directory / "out").stdout
    for line in output.splitlines():
        yield line.split("\t")


def pair_up(fields):
    return [(bare(label), file) for label, file in zip(fields[::2], fields[1::2])]


def is_hidden_from_tracing(caller, callee):
    """Whether Ruby can make this call though TracePoint does not tell of it."""
    (outer, outer_file), (inner, inner_file) = caller, callee
    if inner_file != outer_file:
        # The code of a string or of a file has no event until it makes a call.
        return ("eval" in outer and inner_file == "eval" or
                outer.startswith("require") and inner == "<top (required)>")
    # Nor has a clause, or the block that builds a /.../o once.
    return inner in (f"rescue in {outer}", f"ensure in {outer}", *INSTRUCTIONS_CALL) or (
        outer.startswith("<class:") and inner == f"block in {outer}")


@pytest.fixture(scope="module", params=[[], ["--yjit"]], ids=["plain", "yjit"])
def ruby(request):
    return [rubies.interpreter("3.3" if request.param else rubies.DEBIAN), *request.param]


@pytest.fixture(scope="module")
def stacks(ruby, tmp_path_factory):
    directory = tmp_path_factory.mktemp("rdoc")
    store = support.record(directory / "store", *ruby, SCRIPT, "work", SECONDS, directory / "out",
                           frequency=999)
    start = datetime.datetime.fromisoformat(store.top()["since"])
    return store.folded("--since", (start + datetime.timedelta(seconds=1)).isoformat())


def test_stacks_are_whole_and_named(stacks):
    frames = collections.Counter()
    for stack in stacks:
        for frame in rubies.ruby_frames(stack):
            frames[rubies.is_unnamed(frame)] += stack.count
    figures = {"samples": stacks.samples, "whole": stacks.whole_share(),
               "with frames": stacks.share(rubies.ruby_frames),
               "named": frames[False] / frames.total()}
    print(json.dumps(figures))
    assert min(figures["whole"], figures["with frames"], figures["named"]) >= 0.99


def test_no_stack_is_impossible(stacks, ruby, tmp_path):
    possible = {tuple(pair_up(fields)) for fields in own_view(ruby[:1], "calls", 0, tmp_path)}
    working = stacks.holding("RDoc::RDoc#document (rdoc.rb)")
    unseen = collections.Counter()
    for stack in working:
        found = places(stack)
        for pair in set(zip(found, found[1:])) - possible:
            if not is_hidden_from_tracing(*pair):
                unseen[pair] += stack.count
    print(json.dumps({"samples": working.samples, "pairs": len(possible),
                      "impossible": unseen.total()}))
    assert not unseen, "\n".join(map(str, unseen.most_common(40)))


def test_the_hottest_methods_are_those_that_ruby_finds(stacks, ruby, tmp_path):
    """Ruby takes a signal only between methods in C, so their time goes to their callers."""
    ours, theirs = collections.Counter(), collections.Counter()
    for stack in stacks:
        in_ruby = [place for frame, place in zip(rubies.ruby_frames(stack), places(stack))
                   if frame.endswith(".rb)")]
        ours.update({place: stack.count for place in in_ruby[-1:]})
    for count, *fields in own_view(ruby, "samples", SECONDS, tmp_path):
        theirs.update({place: int(count) for place in
                       [place for place in pair_up(fields) if place in ours][:1]})
    for place, count in ours.most_common(10):
        print(f"{count / ours.total():6.1%} {theirs[place] / theirs.total():6.1%} {place}")
    assert len(dict(ours.most_common(10)).keys() & dict(theirs.most_common(15))) >= 8
