"""Java's frames, with no flag, wherever in its generated code a JVM is."""

import re
import shutil
import subprocess
import time

import pytest

import java
import support
from java import DEBIAN, NEWEST, assert_nearly_all, chain, is_whole, under
from spinners import start_recorder

CHAIN = ["Chain.descend", "Chain.outer", "Chain.middle", "Chain.inner"]
CASES = ["chain", "replaced", "dispatch", "adapters", "arrayCopy", "checksum", "encrypt",
         "allocate", "exceptions", "deoptimised", "lambda", "nonAscii", "jni", "deep", "tooDeep",
         "unloading"]
# These only make sure that a case happens. Each names one method of that case.
DIRECTIVES = [f"-XX:CompileCommand={text}"
              for text in ("quiet", "exclude,Cases::interpreted", "dontinline,Cases::surprise")]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def line_of(source, comment):
    lines = (java.SOURCES / source).read_text().splitlines()
    return next(f"{source}:{number}" for number, line in enumerate(lines, 1) if comment in line)


def own_chain(stack):
    """From the case's method on, without what reflection puts above it."""
    names = chain(stack)
    names = names[names.index("Cases.main") + 1:] if "Cases.main" in names else []
    return names[next((i for i, name in enumerate(names) if name.startswith("Cases.")), 0):]


def assert_runs(stacks, case, *callees):
    """In nearly all samples in the last of the callees, the stack is whole and is just that."""
    expected = [f"Cases.{case}", *callees]
    inside = under(under(stacks, expected[0]), expected[-1])
    assert inside.samples > 100
    assert_nearly_all(inside, lambda stack: own_chain(stack) == expected)
    assert_nearly_all(inside, is_whole)


def command(launcher, workloads, flags, seconds, cases):
    return [launcher, *flags, f"-Dlibrary={workloads}/libdown.so", "-cp", workloads, "Cases",
            seconds, "warmUp", *cases]


def wait_until_read(store):
    """A loaded machine may take seconds to build the tables of a JVM's libraries."""
    def has_whole_stack():
        time.sleep(0.2)
        return under(store.folded(status=None), "Cases.up").where(is_whole)

    support.wait_for(has_whole_stack, "a whole stack")


class Recording:
    def __init__(self, directory, workloads, release, flags, cases, launcher=None):
        self.release, self.workloads = release, workloads
        with support.Background() as processes:
            self.store = start_recorder(
                processes.start, directory / "store", "-F", 1999, "--",
                *command(launcher or java.tool(release, "java"), workloads, flags, 0.25, cases),
                **PIPES)
            wait_until_read(self.store)
            output, _ = self.store.recording.communicate("\n", support.TIMEOUT)
        assert self.store.recording.returncode == 0
        self.filter = ["--since", f"@{int(output.split()[0]) / 1000}"]
        self.stacks = self.store.folded(*self.filter)

    def assert_possible(self):
        bytecode = java.Bytecode(self.release, self.stacks, "-cp", self.workloads)
        assert len(bytecode.calls) > 30
        assert [call for stack in self.stacks for call in bytecode.impossible_calls(stack)] == []


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    directory = java.compile_workloads(tmp_path_factory.mktemp("workloads"))
    support.compile_workload("hotspot/down_and_up.c", directory / "libdown.so", "-O2", "-shared",
                             "-fPIC", *java.include_flags())
    return directory


@pytest.fixture(scope="module", params=java.RELEASES)
def cases(request, workloads, tmp_path_factory):
    virtual = ["virtualThreads"] if request.param >= 21 else []
    return Recording(tmp_path_factory.mktemp("cases"), workloads, request.param, DIRECTIVES,
                     CASES + virtual)


@pytest.fixture
def record_cases(workloads, tmp_path):
    return lambda *arguments, **options: Recording(tmp_path, workloads, *arguments, **options)


def assert_chain_is_named(stacks):
    """Of all the samples in its outermost function, not only of those that look right."""
    busy = under(stacks, "Chain.outer")
    assert busy.samples > 200
    assert_nearly_all(busy, lambda stack: chain(stack)[-4:] == CHAIN)
    assert_nearly_all(busy, is_whole)


def test_a_chain_is_named_with_its_inlined_callees(cases):
    assert_chain_is_named(under(cases.stacks, "Cases.chain"))
    assert cases.stacks.holding("long Chain.descend(int, double)_[j]").samples


def test_a_loop_that_was_replaced_on_the_stack_has_its_callers(cases):
    assert_runs(cases.stacks, "replaced")


def test_the_running_line_is_known(cases):
    rows = cases.store.top("--by", "line", "--function", r"Chain\.outer", *cases.filter)["rows"]
    totals = {row["line"].split("/")[-1]: row["total_share"] for row in rows if row["line"]}
    assert totals[line_of("Chain.java", "Calls inner.")] >= 0.95
    assert totals[line_of("Chain.java", "Calls middle.")] >= 0.95
    assert rows[0]["line"] in (line_of("Chain.java", "The loop."),
                               line_of("Chain.java", "The loop's body."))


def test_stacks_are_whole_and_possible(cases):
    shallow = cases.stacks.where(lambda stack: len(stack.frames) < 1000)
    assert_nearly_all(shallow, is_whole)
    cases.assert_possible()


def test_prologues_epilogues_and_dispatch_stubs_have_their_callers(cases):
    # These methods are a few instructions between a prologue and an epilogue.
    def is_tiny(stack):
        return re.search(r"\.(sides|corners)$", "".join(chain(stack)[-1:]))

    for stacks in (cases.stacks.where(is_tiny), cases.stacks.holding("vtable chunks_[j]")):
        assert stacks.samples > 30
    callers = ["Cases.dispatch", "Cases.visit"]
    assert {tuple(own_chain(stack)[:-1]) for stack in cases.stacks.where(is_tiny)} == {(*callers,)}
    assert cases.stacks.holding("vtable chunks_[j]").whole_share() == 1
    assert under(cases.stacks, "Cases.visit").holding("vtable chunks_[j]").samples > 30


def test_adapters_have_their_callers(cases):
    callers = ["Cases.adapters", "Cases.compiledCaller", "Cases.interpreted",
               "Cases.compiledCallee"]
    stacks = under(cases.stacks, "Cases.compiledCaller")
    assert stacks.holding("I2C/C2I adapters_[j]").samples > 10
    assert_nearly_all(stacks, lambda stack: own_chain(stack) in [callers[:n] for n in (2, 3, 4)])


@pytest.mark.parametrize("case, caller", [("arrayCopy", "Cases.arrayCopy"),
                                          ("checksum", "java.util.zip.CRC32.update"),
                                          ("encrypt", "javax.crypto.Cipher.update")])
def test_an_intrinsic_has_its_callers(cases, case, caller):
    def is_in_intrinsic(stack):
        return stack.frames[-1].startswith("StubRoutines")

    stacks = under(cases.stacks, f"Cases.{case}").where(is_in_intrinsic)
    assert stacks.samples > 30
    assert under(stacks, caller).samples > 30
    assert_nearly_all(cases.stacks.where(is_in_intrinsic), is_whole)


def test_the_stubs_that_pass_an_exception_on_have_their_callers(cases):
    stacks = cases.stacks.where(lambda stack: any(
        re.search(r"(unwind_exception|rethrow|ExceptionBlob).*_\[j\]", frame)
        for frame in stack.frames))
    assert stacks.samples > 50
    assert_nearly_all(stacks, is_whole)


def test_a_deoptimised_frame_keeps_its_place(cases):
    assert_runs(cases.stacks, "deoptimised", "Cases.optimist", "Cases.surprise", "Cases.spin")
    rows = cases.store.top("--by", "line", "--function", r"Cases\.spin", *cases.filter)["rows"]
    assert [row["line"] for row in rows if "Cases.optimist" in row["function"]] == [
        line_of("Cases.java", "The call that is deoptimised.")]


def test_an_unloaded_class_never_lends_its_name(cases):
    plugins = [(name[-1], stack) for stack in cases.stacks for name in chain(stack)
               if name in ("Cases.runA", "Cases.runB")]
    assert sum(stack.count for _, stack in plugins) > 100
    for letter, stack in plugins:
        assert set(re.findall(r"Cases\$Plugin(.)", " ".join(stack.frames))) <= {letter}


def test_a_lambda_has_the_same_name_in_every_run(cases):
    assert_runs(cases.stacks, "lambda", "Cases$$Lambda.applyAsLong", "Cases.lambda$lambda$0",
                "Cases.spin")
    assert not [frame for stack in cases.stacks for frame in stack.frames
                if java.method_of(frame) and "0x" in frame]


def test_names_outside_ascii_are_utf_8(cases):
    assert_runs(cases.stacks, "nonAscii", "Cases.größe計算𠮷", "Cases.spin")
    assert cases.stacks.holding("long Cases.größe計算𠮷(java.lang.String[][], char)_[j]").samples


def test_java_and_native_code_call_each_other_in_one_stack(cases):
    assert_runs(cases.stacks, "jni", "Cases.down", "Cases.up", "Cases.spin")
    order = ["long Cases.down(long)_[j]", "Java_Cases_down", "call_up", "JavaCalls::call_helper",
             "long Cases.up(long)_[j]"]
    assert under(cases.stacks, "Cases.up").share(
        lambda stack: [frame for frame in stack.frames if frame in order][-5:] == order) >= 0.99


def test_a_deep_stack_is_whole_up_to_the_limit(cases):
    assert_runs(cases.stacks, "deep", *["Chain.descend"] * 900, *CHAIN)
    too_deep = cases.stacks.where(lambda stack: chain(stack).count("Chain.descend") > 1000)
    assert too_deep.samples > 100 and too_deep.whole_share() == 0


def test_a_virtual_thread_runs_above_its_carrier(cases):
    if cases.release < 21:
        assert not under(cases.stacks, "jdk.internal.vm.Continuation.run")
        return
    for method in ("Cases.mounted", "Cases.resumed"):
        stacks = under(under(cases.stacks, method), "Cases.spin")
        assert stacks.samples > 50
        carried = under(stacks, "java.util.concurrent.ForkJoinWorkerThread.run")
        assert carried.samples >= 0.99 * stacks.samples and carried.whole_share() == 1
    assert under(cases.stacks, "Cases.resumed").holding("frozen frames_[j]").samples > 50


@pytest.mark.parametrize("flags", [
    "-Xint",
    "-XX:TieredStopAtLevel=1",
    "-XX:-TieredCompilation",
    "-XX:-TieredCompilation -XX:-Inline -XX:+PreserveFramePointer",
], ids=["interpreter", "C1", "C2", "not inlined"])
def test_each_tier_gives_the_same_chain(record_cases, flags):
    assert_chain_is_named(record_cases(DEBIAN, flags.split(), ["chain"]).stacks)


@pytest.mark.parametrize("release", [DEBIAN, pytest.param(NEWEST, marks=pytest.mark.matrix)])
@pytest.mark.parametrize("collector, sharing", [("Serial", "auto"), ("Parallel", "auto"),
                                                ("G1", "off"), ("Z", "auto"),
                                                ("Shenandoah", "auto")])
def test_each_collector_gives_the_same_stacks(record_cases, release, collector, sharing):
    flags = [f"-XX:+Use{collector}GC", f"-Xshare:{sharing}", "-Xmx64m"]
    stacks = record_cases(release, flags, ["chain", "allocate"]).stacks
    assert_chain_is_named(stacks)
    assert_runs(stacks, "allocate", "Cases.link")
    assert_nearly_all(stacks, is_whole)


def test_flushed_code_never_lends_its_name(record_cases):
    flags = ["-XX:ReservedCodeCacheSize=2560k", "-Xbatch", "-Xlog:disable"]
    recording = record_cases(DEBIAN, flags, ["unloading"] * 4 + ["dispatch"])
    test_an_unloaded_class_never_lends_its_name(recording)
    recording.assert_possible()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    image = tmp_path_factory.mktemp("jlink") / "image"
    support.run(java.tool(DEBIAN, "jlink"), *java.QUICK, "--add-modules", "java.management",
                "--output", image)
    support.run(support.require("strip"), image / "lib/server/libjvm.so")
    return image


def test_a_stripped_jvm_in_a_jlink_image(record_cases, image):
    assert_chain_is_named(record_cases(DEBIAN, [], ["chain"], launcher=image / "bin/java").stacks)


def test_a_jvm_inside_another_program(record, workloads, workload):
    server = java.home(DEBIAN) / "lib/server"
    program = workload("hotspot/embeds_jvm.c", *java.include_flags(), f"-L{server}", "-ljvm",
                       f"-Wl,-rpath,{server}", name="embeds_jvm")
    stacks = record(program, f"-Djava.class.path={workloads}").folded()
    assert_chain_is_named(stacks)
    assert under(stacks, "Chain.outer").share(lambda stack: "main" in stack.frames) >= 0.99


def cpu_seconds(pid):
    return int(support.run("ps", "-o", "cputimes=", "-p", pid).stdout)


def test_a_jvm_that_was_running_before_the_agent(background, workloads, tmp_path):
    jvm = background(java.tool(DEBIAN, "java"), "-cp", workloads, "Chain", 100)
    support.wait_for(lambda: cpu_seconds(jvm.pid) >= 1, "the JVM to compile its loop")
    store = start_recorder(background, tmp_path / "store", "--pid", jvm.pid)
    assert "recording to" in store.recording.stderr.readline()
    support.wait_for(lambda: under(store.folded(), "Chain.outer").where(is_whole), "a whole stack")
    since = ["--since", f"@{time.time()}"]
    support.wait_for(lambda: store.folded(*since, status=None).samples > 250, "samples")
    stacks = store.folded(*since)
    assert_chain_is_named(stacks)
    assert_nearly_all(stacks, is_whole)
    advice = store.run("doctor").stdout
    assert re.search(r"  read +HotSpot 17\.", advice) and "-XX:" not in advice


def test_a_jvm_with_unknown_tables_keeps_its_native_frames(record, image, workloads, tmp_path):
    changed = shutil.copytree(image, tmp_path / "image")
    library = changed / "lib/server/libjvm.so"
    library.write_bytes(library.read_bytes().replace(b"_scopes_pcs_offset", b"_scopes_new_offset"))
    store = record(changed / "bin/java", "-XX:+PreserveFramePointer", "-cp", workloads, "Chain", 1)
    stacks = store.folded()
    assert not stacks.where(chain)
    assert stacks.where(lambda stack: java.is_unnamed(stack.frames[-1])).samples > 100
    assert re.search(r"not read HotSpot 17\..*the version is not known", store.run("doctor").stdout)
