"""Ruby's frames, with no flag, on real interpreters of each version."""

import pytest

import rubies
import support
from rubies import DEBIAN, NEWEST, VERSIONS, chain_share, interpreter, matrix, ruby_frames


def own(*names):
    """A name that starts with # is a method of Object, and one that starts with C: is in C."""
    return [name[2:] if name.startswith("C:") else
            f"{name.replace(' #', ' Object#') if name[0] != '#' else 'Object' + name} (calls.rb)"
            for name in names]


MAIN = ["<main>", "C:Array#each", "block in <main>"]
# The frames down to busy(). Each case is told by its last frame.
CHAINS = {
    "plain": own(*MAIN, "#plain"),
    "second_thread": own("block in #second_thread", "#worker"),
    "fiber": own("block in #fiber", "#in_fiber"),
    "enumerator": own("C:Enumerator#each", "C:Enumerator::Generator#each", "block in #enumerator",
                      "#in_enumerator"),
    "ractor": own("block in #ractor", "#in_ractor"),
    "classes": own(*MAIN, "#classes", "Shop::Cart.build", "Shop::Cart#total", "C:Array#cycle",
                   "block in Shop::Cart#total", "C:Array#cycle",
                   "block (2 levels) in Shop::Cart#total", "Shop::Taxed#tax"),
    "anonymous": own(*MAIN, "#anonymous", "nameless"),
    "rescued": own(*MAIN, "#rescued", "rescue in #rescued"),
    "callback": own(*MAIN, "#callback", "C:Native.call_back", "block in #callback"),
    "non_ascii": own(*MAIN, "#non_ascii", "Größe#計算",
                     "Größe#𠮷_with_a_name_too_long_for_the_slot_of_its_string"),
    "old_encoding": [*own(*MAIN, "#old_encoding"), r"Object#\xa4\xa2 (old.rb)"],
    "long_name": [*own(*MAIN, "#long_name"), f"Object#{'é' * 127}… (long.rb)"],
    "forked": own(*MAIN, "#forked", "C:Kernel#fork", "block in #forked", "#child"),
    "unlocked": own("block in #unlocked", "#with_lock"),
}
OTHER_CASES = ["through_c", "deep", "too_deep", "contended", "switching", "reused", "compacted",
               "lines", "far_line"]
BUSY = own("#busy")
STRIPPED = [f"{version} stripped" for version in VERSIONS[2:]]


@pytest.fixture(scope="module", params=matrix(VERSIONS + STRIPPED, always=[DEBIAN, STRIPPED[-1]]))
def store(request, workload, tmp_path_factory):
    """Debian's build comes stripped."""
    directory = tmp_path_factory.mktemp("ruby")
    ruby = interpreter(request.param.split()[0])
    extension = workload("ruby/native.c", "-shared", "-fPIC", *rubies.include_flags(ruby),
                         name="native.so")
    environment = [f"EXTENSION={extension}"]
    if request.param in STRIPPED:
        # It finds the rest of the installation from its own place.
        library, stripped = rubies.library(ruby), directory / "lib/libruby.so"
        stripped.parent.mkdir()
        stripped.with_name("ruby").symlink_to(library.with_name("ruby"))
        support.run("strip", "-o", stripped, library)
        environment += [f"LD_PRELOAD={stripped}", f"LD_LIBRARY_PATH={library.parent}"]
    return support.record(directory / "store", "env", *environment, ruby,
                          rubies.WORKLOADS / "calls.rb", 0.12, "warm_up", *CHAINS, *OTHER_CASES,
                          frequency=1999)


@pytest.fixture(scope="module")
def stacks(store):
    return store.folded()


@pytest.mark.parametrize("version", matrix(VERSIONS))
def test_a_chain_in_a_thread_is_named_with_default_flags(record, version):
    stacks = record(interpreter(version), rubies.WORKLOADS / "chain.rb", 1.5).folded()
    thread = stacks.holding("start_thread")
    chain = [f"{name} (chain.rb)" for name in
             ("block in <main>", "Object#outer", "Object#middle", "Object#inner")]
    assert thread.samples > 600
    assert chain_share(thread, chain) >= 0.99
    assert thread.whole_share() >= 0.99


@pytest.mark.parametrize("case", CHAINS)
def test_a_busy_method_has_its_call_chain(stacks, case):
    busy = stacks.holding(CHAINS[case][-1]).holding(*BUSY)
    assert busy.samples > 100
    assert chain_share(busy, CHAINS[case] + BUSY) >= 0.98
    assert busy.whole_share() >= 0.98


def test_the_running_method_has_the_self_time(store):
    assert store.top()["rows"][0]["function"] == own("#spin")[0]


def in_order(stack, *frames):
    remaining = iter(stack.frames)
    return all(frame in remaining for frame in frames)


def test_native_frames_stand_between_a_caller_and_its_block(stacks):
    called_back = stacks.holding(*own("block in #callback"))
    order = ["_start", *own("#callback", "C:Native.call_back"), "native_call_back",
             *own("block in #callback")]
    assert called_back.share(lambda stack: in_order(stack, *order)) == 1


def test_a_method_in_c_stands_under_the_native_code_that_called_it(stacks):
    burning = stacks.holding("native_burn")
    order = ["Native.send_to", "native_send_to", "Native.burn", "native_burn"]
    assert burning.samples > 100
    assert burning.share(lambda stack: in_order(stack, *order)) >= 0.99


def test_a_thread_without_the_global_lock_has_its_own_frames(stacks):
    unlocked = stacks.holding("native_burn_unlocked")
    assert unlocked.samples > 100
    assert chain_share(unlocked, own("block in #unlocked", "#without_lock",
                                     "C:Native.burn_unlocked")) >= 0.99


def test_threads_that_wait_for_the_global_lock_keep_their_own_frames(store):
    threads = {name: {row["tid"] for row in store.top("--by", "tid,function")["rows"]
                      if row["function"] == own(name)[0]} for name in ("#ping", "#pong")}
    assert len(threads["#ping"]) == len(threads["#pong"]) == 1
    assert threads["#ping"] != threads["#pong"]


def test_fibers_that_switch_all_the_time_are_never_mixed(stacks):
    inside = stacks.where(lambda stack: {*own("#tick", "#tock")} & {*stack.frames})
    assert inside.samples > 10
    assert not inside.holding("_start")
    assert not stacks.holding(*own("#switching")).where(
        lambda stack: stack.frames[0] not in ("_start", "[truncated]"))


def test_a_thousand_frames_are_whole(stacks):
    deep = stacks.holding(*own("#deep")).holding(*BUSY)
    assert deep.samples > 50
    assert chain_share(deep, own(*MAIN, "#deep", *["#descend"] * 1000) + BUSY) == 1
    assert deep.whole_share() == 1


def test_past_the_depth_limit_the_inner_frames_are_kept_and_marked(stacks):
    cut = stacks.holding(*own("#descend")).holding(*BUSY).where(
        lambda stack: own("#deep")[0] not in stack.frames)
    assert cut.samples > 50
    assert cut.share(lambda stack: stack.frames[:2] == ["[truncated]", *own("#descend")] and
                     len(ruby_frames(stack)) == 1024) == 1


def test_code_at_a_reused_address_has_its_own_name(stacks):
    for half, name in (("#first_half", "early"), ("#second_half", "later")):
        made = stacks.holding(*own(half)).holding(*own("#spin"))
        assert made.samples > 10
        assert made.share(lambda stack: f"{name} ({name}.rb)" in stack.frames) == 1


def test_objects_that_are_being_moved_give_no_wrong_name(stacks):
    """While its class is moving, a method may go without it."""
    compacting = stacks.where(lambda stack: any("(moved.rb)" in frame for frame in stack.frames))
    names = {frame.split(" (")[0] for stack in compacting for frame in ruby_frames(stack)}
    right = {"<main>", "Array#each", "block in <main>", "Object#compacted", "Kernel#eval",
             "<compiled>", "moving", "GC.verify_compaction_references"}
    assert compacting.samples > 20
    assert {name for name in names if not rubies.is_unnamed(name)} <= {
        *right, "compacted", "verify_compaction_references", "BasicObject#singleton_method_added"}


def lines_of(store, function):
    rows = [row for row in store.top("--by", "line")["rows"] if row["function"] == function]
    return {row["line"]: row["total"] / sum(row["total"] for row in rows) for row in rows}


def line_with(text):
    lines = (rubies.WORKLOADS / "calls.rb").read_text().splitlines()
    return next(f"calls.rb:{number}" for number, line in enumerate(lines, 1) if text in line)


def test_a_frame_has_the_line_that_it_is_running(store):
    lines = lines_of(store, *own("#lines"))
    most, rest = lines[line_with("# three quarters")], lines[line_with("# one quarter")]
    assert most + rest >= 0.98 and most > rest
    assert lines_of(store, *own("#plain")) == {line_with("def plain"): 1}
    assert lines_of(store, "Object#far (far.rb)")["far.rb:403"] >= 0.98


JITS = [(DEBIAN, "--yjit"), (NEWEST, "--yjit"), (NEWEST, "--zjit"),
        *(pytest.param(*case, marks=pytest.mark.matrix) for case in
          [("3.3", "--yjit"), ("3.4", "--yjit"), (NEWEST, "--yjit-perf=fp")])]


@pytest.mark.parametrize("version, flag", JITS)
def test_generated_code_has_ruby_frames_and_native_callers(record, version, flag):
    stacks = record(interpreter(version), flag, rubies.WORKLOADS / "jitted.rb", 0.8,
                    frequency=1999).folded()
    thread = stacks.holding("Object#main (jitted.rb)")
    chain = [*(f"{name} (jitted.rb)" for name in
               ("block in <main>", "Object#main", "Object#driver", "Object#relay")),
             "Array#cycle", "block in Object#relay (jitted.rb)", "Object#leaf (jitted.rb)"]
    in_leaf = thread.holding(chain[-1])
    assert thread.samples > 1200 and in_leaf.samples > 0.5 * thread.samples
    assert in_leaf.share(lambda stack: "_[j]" in "".join(stack.frames)) >= 0.95
    assert chain_share(in_leaf, chain) == 1
    assert thread.share(lambda stack: "start_thread" in stack.frames) >= 0.98


def test_a_thread_that_waits_for_the_global_lock_has_its_own_frames(record):
    script = ("def left = loop { }\ndef right = loop { }\n"
              "Thread.new { left }; Thread.new { right }\n"
              "sleep 0.1 while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 1.5")
    waits = record(interpreter(DEBIAN), "-e", script, frequency=49,
                   flags=["--wait-frequency", 20]).folded("--event", "wait")
    left, right = (waits.holding(f"Object#{name} (-e)") for name in ("left", "right"))
    assert left and right and not left.holding("Object#right (-e)")
    assert any(frame.startswith("pthread_cond") for stack in left for frame in stack.frames)
