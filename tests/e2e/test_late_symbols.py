"""A stripped program is recorded and deleted; debug files then explain its samples."""

import collections
import re
import shlex
import shutil

import pytest

from native import FLAGS, assert_stacks, line_marked, strip, user_stacks
from support import STACKLOG, WORKLOADS, Stacks, record, require, run

Recording = collections.namedtuple("Recording", "store debug build_id")
INLINED = "_start;...;main;work;count_down$"


def line_of(comment):
    return line_marked("inlined.c", comment)


@pytest.fixture(scope="module", params=["gcc", "clang"])
def recording(request, workload, tmp_path_factory):
    directory = tmp_path_factory.mktemp("late")
    (directory / "debug").mkdir()
    program, debug = strip(workload("inlined.c", *FLAGS, "-g", compiler=request.param), directory)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    store = record(directory / "store", program)
    program.unlink()
    return Recording(store, debug.rename(directory / "debug" / debug.name), build_id)


def place_in_tree(debug, build_id, tree):
    place = tree / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    place.parent.mkdir(parents=True)
    shutil.copy(debug, place)


def assert_lines(top):
    assert line_of("hot") in top
    assert line_of("inlined call") in top
    assert line_of("real call") in top


def test_without_a_debug_file_nothing_is_named(recording):
    stacks = user_stacks(recording.store, "--inline")
    assert stacks.samples >= 20
    assert not stacks.holding("work")


@pytest.mark.parametrize("layout", ["loose", "tree"])
def test_directory_gives_names_lines_and_inlined_frames(recording, tmp_path, layout):
    place_in_tree(recording.debug, recording.build_id, tmp_path)
    flags = ("--debug-dir", tmp_path if layout == "tree" else recording.debug.parent)
    store = recording.store
    assert_stacks(user_stacks(store, *flags), "work", "_start;...;main;work$")
    assert_stacks(user_stacks(store, *flags, "--inline"), "count_down", INLINED)
    assert line_of("hot") in store.run("top", "--by", "line", "-n", "1", *flags).stdout
    assert_lines(store.run("top", "--by", "line", "--inline", "-n", "0", *flags).stdout)


@pytest.mark.parametrize("layout", ["loose", "tree"])
def test_debug_file_of_another_build_is_refused(recording, workload, tmp_path, layout):
    other = workload("inlined.c", "-O1", "-g")
    if layout == "tree":
        place_in_tree(other, recording.build_id, tmp_path)
    else:
        shutil.copy(other, tmp_path / "inlined.debug")
    result = recording.store.run("export", "--format", "folded", "--inline",
                                 "--debug-dir", tmp_path)
    assert result.stderr.count("another build") == 1
    assert recording.build_id in result.stderr
    assert not Stacks.parse(result.stdout).holding("work")


def test_damaged_debug_file_costs_only_its_own_names(recording, tmp_path):
    image, samples = recording.debug.read_bytes(), recording.store.folded().samples
    for cut in range(64, len(image), len(image) // 8):
        for damaged in (image[:cut], image[:cut] + b"\xff" * 256 + image[cut + 256:]):
            (tmp_path / "inlined.debug").write_bytes(damaged)
            stacks = user_stacks(recording.store, "--inline", "--debug-dir", tmp_path)
            assert stacks.holding("__libc_start_main").samples >= 20
            assert stacks.samples == samples


def test_program_that_is_still_there_is_its_own_debug_file(workload, tmp_path):
    program = tmp_path / "inlined"
    shutil.copy(workload("inlined.c", *FLAGS, "-g"), program)
    store = record(tmp_path / "store", program)
    assert_stacks(user_stacks(store, "--inline"), "count_down", INLINED)
    shutil.copy(workload("inlined.c", "-O1", "-g"), program)
    assert not user_stacks(store, "--inline").holding("count_down")


def without_network(script, cache):
    """Runs a script in namespaces of its own, with only loopback, where DEBUGINFOD_URLS points."""
    return run("unshare", "--net", "--pid", "--fork", "--kill-child", "sh", "-ec",
               f"{require('ip')} link set lo up\n{script}",
               env={"DEBUGINFOD_URLS": "http://127.0.0.1:8002", "no_proxy": "127.0.0.1",
                    "DEBUGINFOD_CACHE_PATH": str(cache)})


def test_debuginfod_gives_names_lines_and_inlined_frames(recording, tmp_path):
    server, client = require("debuginfod"), require("debuginfod-find")
    store = f"--store {recording.store} --inline"
    without_network(f"""
        cd {shlex.quote(str(tmp_path))}
        env -u DEBUGINFOD_URLS \
            {server} --database :memory: --port 8002 -F {recording.debug.parent} >log 2>&1 &
        until DEBUGINFOD_CACHE_PATH=$PWD/probe {client} debuginfo {recording.build_id}; do
            rm -rf probe
            kill -0 $!
            sleep 0.1
        done
        {STACKLOG} export {store} --format folded >folded
        {STACKLOG} top {store} --by line -n 0 >top
        """, tmp_path / "cache")
    assert_stacks(Stacks.parse((tmp_path / "folded").read_text()), "count_down", INLINED[:-1])
    assert_lines((tmp_path / "top").read_text())


def test_server_that_is_down_costs_one_note(recording, tmp_path):
    result = without_network(f"{STACKLOG} top --store {recording.store}", tmp_path)
    assert result.stderr.count("debuginfod") == 1
    assert "inlined+0x" in result.stdout


def record_built_by(script, directory):
    """The script leaves `program` in the directory. $1 is the source, and `shared` is for dwz."""
    for program in "clang", "dwz", "llvm-dwp":
        require(program)
    run("sh", "-ec", script, "sh", WORKLOADS / "inlined.c", cwd=directory)
    return record(directory / "store", directory / "program")


def split(compiler):
    return f"{compiler} -O2 -g -c $1 -o program.o; gcc program.o -o program"


PLAIN = "gcc -O2 -g $1 -o program"
WITH_TWIN = f"{PLAIN}; cp program twin"


@pytest.mark.parametrize("script", [
    split("gcc -gsplit-dwarf -gdwarf-4"),
    split("gcc -gsplit-dwarf -gdwarf-5"),
    split("clang -gsplit-dwarf -gdwarf-4"),
    split("clang -gsplit-dwarf -gdwarf-5"),
    "gcc -O2 -g1 -gdwarf-4 -gz=zlib-gnu $1 -o program",
    "clang -O2 -g1 -gdwarf64 -gz $1 -o program",
    f"{WITH_TWIN}; dwz --relative -m shared program twin",
], ids=["gcc-dwo-4", "gcc-dwo-5", "clang-dwo-4", "clang-dwo-5", "gcc-g1", "clang-g1", "dwz"])
def test_form_of_debug_data_is_read(tmp_path, script):
    store = record_built_by(script, tmp_path)
    assert_stacks(user_stacks(store, "--inline"), "count_down", INLINED)
    result = store.run("top", "--by", "line", "--inline", "-n", "0")
    assert_lines(result.stdout)
    assert "program" not in result.stderr


@pytest.mark.parametrize("script, form", [
    (split("gcc -gsplit-dwarf") + "; rm program.dwo", "split DWARF file program.dwo"),
    (split("clang -gsplit-dwarf") + "; llvm-dwp program.dwo -o program.dwp; rm program.dwo",
     ".dwp package"),
    (split("clang -gsplit-dwarf=single"), "-gsplit-dwarf=single"),
    (f"{PLAIN}; objcopy --compress-debug-sections=zstd program", "compressed with zstd"),
    (f"{WITH_TWIN}; dwz -m $PWD/shared program twin; cp twin shared", "dwz moved"),
    (f"{WITH_TWIN}; dwz -5 -m $PWD/shared program twin", ".debug_sup"),
], ids=["dwo-gone", "dwp", "single", "zstd", "dwz-replaced", "dwz-5"])
def test_form_that_is_not_read_is_named_once(tmp_path, script, form):
    result = record_built_by(script, tmp_path).run("export", "--format", "folded", "--inline")
    assert result.stderr.count(form) == 1
    stacks = Stacks.parse(result.stdout)
    assert stacks.holding("work").samples >= 20
    assert not stacks.holding("count_down")
