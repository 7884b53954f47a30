"""PHP's frames, in the command-line interpreters and in a program that embeds one."""

import re
import subprocess
from pathlib import Path

import pytest

import support
from php_support import (DEBIAN, JIT_CODE, SCRIPTS, VERSIONS, functions, interpreter, is_in_order,
                         jit_flags, script_frames)

BUILDS = [*VERSIONS, pytest.param("ZTS", marks=pytest.mark.matrix)]
CHAIN = [f"{name} (chain.php)" for name in ("{main}", "descend", "outer", "middle", "inner")]


def running(stacks):
    """Leaves out start-up and shutdown, which are whole and run no script."""
    return stacks.where(lambda stack: {"execute_ex", JIT_CODE, "[truncated]"} & set(stack.frames))


def record_running(background, tmp_path, *command, seconds):
    """Records a PHP from when it has begun its script, until it has spun for that long."""
    support.require_root()
    (tmp_path / "gate.php").write_text('<?php echo "\\n"; fgets(STDIN);')
    process = background(command[0], f"-dauto_prepend_file={tmp_path}/gate.php", *command[1:],
                         600, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdin.close()

    def ticks():
        return int(Path(f"/proc/{process.pid}/stat").read_text().rsplit(")")[1].split()[11])

    store = support.Store(tmp_path / "store")
    recorder = background(support.STACKLOG, "record", "--store", store, "-F", 499,
                          "--pid", process.pid)
    support.wait_for(lambda: any(store.path.glob("*")), "the recording to begin")
    end = ticks() + seconds * 100
    support.wait_for(lambda: ticks() >= end, "PHP to spin")
    process.kill()
    assert recorder.wait(support.TIMEOUT) == 0
    return store


@pytest.mark.parametrize("version", BUILDS)
def test_a_chain_is_named_with_default_flags(record, version):
    stacks = running(record(interpreter(version), SCRIPTS / "chain.php", 2).folded())
    assert stacks.samples > 800
    assert stacks.share(lambda stack: script_frames(stack) == CHAIN) >= 0.99
    assert stacks.whole_share() >= 0.99
    assert all(map(is_in_order, stacks.holding("_start")))


@pytest.mark.parametrize("mode", ["off", "tracing"])
def test_a_process_that_ran_before_the_agent_is_named(background, tmp_path, mode):
    """With the JIT it is in generated code all the time, from which no table leads to PHP."""
    php = interpreter(DEBIAN)
    store = record_running(background, tmp_path, php, *jit_flags(php, mode), SCRIPTS / "chain.php",
                           seconds=2)
    stacks = store.folded()
    assert stacks.samples > 300
    assert stacks.share(lambda stack: script_frames(stack) == CHAIN) >= 0.9
    assert stacks.holding(CHAIN[-1]).whole_share() >= 0.95


SHAPES = {
    "static": [r"Shop\Cart::total (shapes.php)"],
    "trait": [r"Shop\Cart::sum (shapes.php)"],
    "include": [r"Shop\Cart::load (shapes.php)", "{main} (included.php)"],
    "magic": [r"Shop\Cart::__call (shapes.php)"],
    "destructor": [r"Shop\Cart::__destruct (shapes.php)"],
    "anonymous": ["class@anonymous::run (shapes.php)"],
    "callback": [r"Shop\sorts (shapes.php)", r"Shop\compare (shapes.php)"],
    "generator": [r"Shop\produces (shapes.php)"],
    "delegation": [rf"Shop\{name} (shapes.php)" for name in ("relays_again", "relays", "produces")],
    "iterator": [r"Shop\relays_iterator (shapes.php)", r"Shop\Shelf::current (shapes.php)"],
    "warning": [r"Shop\handles (shapes.php)"],
    "unicode": [r"Shop\größe_計算 (shapes.php)"],
}
SPIN = "spin (clock.php)"
MODES = [(version, mode) for version in (DEBIAN, "8.5") for mode in (None, "tracing")] + [
    pytest.param((version, mode), marks=pytest.mark.matrix)
    for version in (DEBIAN, "8.1", "8.3", "8.4", "8.5", "ZTS")
    for mode in (None, "tracing", "function")
    if version not in (DEBIAN, "8.5") or mode == "function"]


def record_in_mode(tmp_path_factory, build, script, seconds, frequency):
    version, mode = build
    php = interpreter(version)
    return support.record(tmp_path_factory.mktemp("php") / "store", php,
                          *(jit_flags(php, mode) if mode else []),
                          f"-dauto_prepend_file={SCRIPTS}/warm_up.php", SCRIPTS / script, seconds,
                          frequency=frequency).folded()


@pytest.fixture(scope="module", params=MODES, ids=lambda build: f"{build[0]}-{build[1]}")
def build(request):
    return request.param


@pytest.fixture(scope="module")
def shapes(tmp_path_factory, build):
    return record_in_mode(tmp_path_factory, build, "shapes.php", 0.06, 999)


def case(shapes, name):
    stacks = shapes.holding(rf"Shop\case_{name} (shapes.php)")
    assert stacks.samples > 20, name
    return stacks


def test_each_kind_of_call_has_its_chain(shapes):
    for name, calls in SHAPES.items():
        chain = ["{main} (shapes.php)", "repeat (clock.php)", rf"Shop\case_{name} (shapes.php)",
                 *calls, SPIN]
        spinning = case(shapes, name).holding(SPIN)
        assert {tuple(script_frames(stack)) for stack in spinning} == {tuple(chain)}


def test_closures_and_evaluated_code_have_phps_own_names(shapes):
    for name, pattern in [("closure", r".*\{closure.*\} \(shapes\.php\)"),
                          ("eval", r"\{main\} \(shapes\.php\(\d+\) : eval\(\)'d code\)")]:
        callers = {script_frames(stack)[3] for stack in case(shapes, name).holding(SPIN)}
        assert len(callers) == 1 and re.fullmatch(pattern, callers.pop())


def test_an_internal_function_stands_between_its_caller_and_its_native_code(shapes):
    for stack in case(shapes, "internal").holding("php_crypt"):
        at = stack.frames.index(r"Shop\case_internal (shapes.php)")
        assert stack.frames[at + 1] == "crypt" and "php_crypt" in stack.frames[at + 2:]
    assert case(shapes, "internal").holding("php_crypt").samples > 20


def test_script_and_native_code_that_call_each_other_are_in_order(shapes):
    expected = [r"Shop\case_callback (shapes.php)", "array_map", "zend_call_function",
                r"Shop\sorts (shapes.php)", "usort", "zend_call_function",
                r"Shop\compare (shapes.php)", SPIN]
    for stack in case(shapes, "callback").holding(SPIN):
        assert [frame for frame in stack.frames if frame in expected] == expected
    assert all(map(is_in_order, shapes.holding(SPIN).where(
        lambda stack: "[truncated]" not in stack.frames)))


def test_a_fiber_has_a_whole_stack_of_its_own(shapes):
    inside = shapes.holding(r"Shop\runs_in_fiber (shapes.php)").holding(SPIN)
    assert inside.samples > 20 and inside.whole_share() == 1
    assert {tuple(functions(stack)) for stack in inside} == {(r"Shop\runs_in_fiber", "spin")}


def test_the_native_stack_goes_on_through_generated_code(shapes, build):
    patterns = case(shapes, "pattern").where(lambda stack: stack.frames[-1] == JIT_CODE)
    assert patterns.samples > 20
    assert patterns.share(lambda stack: "php_pcre_match_impl" in stack.frames) >= 0.95
    spinning = shapes.holding("repeat (clock.php)").holding(SPIN)
    assert spinning.share(lambda stack: stack.frames[0] == "_start") >= 0.99
    assert (spinning.share(lambda stack: JIT_CODE in stack.frames) > 0.5) == bool(build[1])


# A generator has a frame for a moment when it is made, too.
CALLS = {
    None: {"{main}", "pauses"}, "{main}": {"repeat", "{main}", "counts", "relays"},
    "repeat": {"mixes", "cpu_seconds"},
    "mixes": {"left", "right", "maps", "resumes", "matches", "assigns"},
    "left": {"pulls"}, "pulls": {"counts", "relays"}, "right": {"counts", "relays"},
    "relays": {"counts"}, "maps": {"doubles"},
}


def test_no_stack_is_impossible_while_frames_come_and_go(tmp_path_factory, build):
    stacks = record_in_mode(tmp_path_factory, build, "switches.php", 0.7, 4999)
    stacks = stacks.where(lambda stack: "warm_up (warm_up.php)" not in stack.frames)
    impossible = stacks.where(lambda stack: any(
        callee not in CALLS.get(caller, ())
        for caller, callee in zip([None, *functions(stack)], functions(stack))))
    assert not impossible
    assert not stacks.holding("_start").holding("pauses (switches.php)")
    for leaf in ("counts", "doubles", "pauses", "assigns"):
        assert stacks.holding(f"{leaf} (switches.php)").samples > 10
    assert stacks.holding("mixes (switches.php)").whole_share() >= 0.97


@pytest.mark.parametrize("version", BUILDS)
def test_a_frame_has_the_line_that_it_is_running(record, version):
    """The loops call nothing, so the VM never saves where it is."""
    source = (SCRIPTS / "lines.php").read_text().splitlines()
    long, short = (f"lines.php:{number}" for number, line in enumerate(source, 1)
                   if line.endswith(" loop."))
    store = record(interpreter(version), SCRIPTS / "lines.php", 1, frequency=999)
    rows = store.top("--by", "line")["rows"]
    lines = {row["line"]: row["total"] for row in rows if row["function"] == "loops (lines.php)"}
    total = sum(lines.values())
    assert total > 700 and lines[long] + lines[short] >= 0.99 * total
    assert lines[long] > 1.5 * lines[short] > 0.1 * total
    callers = {row["line"]: row["total"] for row in rows if row["function"] == "{main} (lines.php)"}
    assert callers[f"lines.php:{len(source)}"] >= total


@pytest.mark.parametrize("depth", [1000, 20000])
def test_a_deep_stack_is_whole_to_the_limit_and_then_truncated(record, depth):
    stacks = record(interpreter(DEBIAN), SCRIPTS / "chain.php", 0.4, depth).folded()
    busy = stacks.holding(CHAIN[-1])
    assert busy.samples > 100
    expected = ([CHAIN[0]] + [CHAIN[1]] * depth + CHAIN[1:])[-1024:]
    assert all(script_frames(stack) == expected for stack in busy)
    assert busy.whole_share() == 0 if depth > 1024 else busy.whole_share() >= 0.95


def test_a_program_with_a_copy_of_libphps_globals_has_script_frames(record, workload):
    program = workload("php/embedder.c", "-lphp8.2", name="embedder")
    assert re.search("_COPY .* executor_globals", support.run("readelf", "-rW", program).stdout)
    busy = record(program, f"require '{SCRIPTS}/chain.php';", 0.5).folded().holding(CHAIN[-1])
    assert busy.samples > 100
    assert busy.holding("main").share(lambda stack: script_frames(stack) == CHAIN) == 1
    assert busy.whole_share() >= 0.95


def test_an_unknown_version_keeps_its_native_stack_and_is_named(record, tmp_path):
    future = tmp_path / "php"
    present = Path(interpreter(DEBIAN)).read_bytes()
    future.write_bytes(present.replace(b"By: PHP/8.2", b"By: PHP/9.9"))
    future.chmod(0o755)
    store = record(future, "-n", SCRIPTS / "chain.php", 0.3)
    busy = store.folded().holding("execute_ex")
    assert busy.samples > 100 and busy.whole_share() >= 0.99
    assert not busy.where(script_frames)
    report = store.run("doctor", status=None).stdout
    assert "PHP 9.9" in report and "does not know this version of PHP" in report


@pytest.mark.parametrize("version", VERSIONS)
def test_the_table_agrees_with_each_versions_headers(version):
    php = Path(interpreter(version))
    headers = support.run(php.with_name(php.name.replace("php", "php-config")), "--include-dir")
    row = support.run(support.ROOT / "tools/php_layout.py", headers.stdout.strip()).stdout
    table = (support.ROOT / "userspace/runtimes/php/layouts.c").read_text()
    assert "globals_frame" in row and "".join(row.split()) in "".join(table.split())
