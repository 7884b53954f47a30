"""How the reading commands show and find the frames of managed runtimes."""

import json

import pytest
from support import Store

HOT_LOOP = "long com.example.App.hotLoop(int)"
UNNAMED = "[unnamed in JIT code]"


def sample(comm, pid, *frames):
    """One sample of perf script, whose frames are given from the root."""
    return f"{comm} {pid}/{pid} 1.000000: 1000 cpu-clock:\n" + "".join(
        f"\t{frame}\n" for frame in reversed(frames)) + "\n"


def imported(path, form, text):
    store = Store(path)
    store.run("import", "--format", form, *["--comm-first"] * (form == "folded"), "-", input=text)
    return store


def roots(store, pattern):
    trees = json.loads(store.run("callers", pattern, "--json").stdout)["functions"]
    return {tree["function"]: tree["total"] for tree in trees}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    main = "0 void com.example.App$Worker.run()+0x0 ([jvm])"
    return imported(tmp_path_factory.mktemp("frames") / "store", "perf-script", "".join([
        sample("java", 1, main, f"0 {HOT_LOOP}+0x0 ([jvm])"),
        sample("java", 1, main, f"0 {HOT_LOOP}+0x0 (inlined)"),
        sample("node", 2, "0 spin (app.js)+0x0 ([v8])"),
        sample("ruby", 3, "0 Cart#total (cart.rb)+0x0 ([ruby])"),
        sample("php", 4, "0 Cart::total (cart.php)+0x0 ([php])"),
        sample("app", 5, "1100 e+0x0 (/bin/app)"),
        *(sample("jit", pid, *(f"{address + step:x} [unknown] (/tmp/perf-{pid}.map)"
                               for step in (0, 8)))
          for pid in (6, 7) for address in (0x7000, 0x7100, 0x7200))]))


@pytest.mark.parametrize("pattern, name", [
    *((short, HOT_LOOP) for short in ["hotLoop", "App.hotLoop", "com.example.App.hotLoop",
                                      "App.hotLoop(int)", "hot*", HOT_LOOP]),
    ("Worker.run", "void com.example.App$Worker.run()"),
    ("spin", "spin (app.js)"),
    ("Cart#total", "Cart#total (cart.rb)"),
    ("Cart::total", "Cart::total (cart.php)"),
    (UNNAMED, UNNAMED),
])
def test_a_function_is_found_by_its_short_name(store, pattern, name):
    assert list(roots(store, pattern)) == [name]


@pytest.mark.parametrize("pattern", ["Loop", "App", "long", "int", "hotLoop(long)", "cart.rb"])
def test_a_part_of_a_name_is_not_a_short_name(store, pattern):
    assert roots(store, pattern) == {}


def test_an_inlined_method_is_a_frame_and_one_row(store):
    [row] = [row for row in store.top()["rows"] if row["function"] == HOT_LOOP]
    assert (row["dso"], row["self"]) == ("[jvm]", 2)
    assert store.folded("--comm=java") == [
        ("java", ["void com.example.App$Worker.run()_[j]", f"{HOT_LOOP}_[j]"], 2)]
    assert store.run("report", "-g", "none").stdout.count("hotLoop") == 1
    assert store.top("--kernel")["samples"] == 0


def test_unnamed_jit_code_is_one_row_for_a_process(store, tmp_path):
    rows = store.top("--function", UNNAMED)["rows"]
    assert [(row["function"], row["dso"], row["self"], row["total"]) for row in rows] == [
        (UNNAMED, f"[JIT] tid {pid}", 3, 3) for pid in (6, 7)]
    for view in ["-g", "none"], ["--format=opreport", "-l"]:
        assert store.run("report", *view).stdout.count(UNNAMED) == 2
    text = store.run("export", "--format=folded", "--comm=jit").stdout
    assert text == f"jit;{UNNAMED}_[j];{UNNAMED}_[j] 6\n"
    assert imported(tmp_path / "again", "folded", text).top()["quality"]["unnamed"] == 1


def test_script_frames_of_folded_text_get_their_language(tmp_path):
    store = imported(tmp_path / "store", "folded",
                     "a;f (a.py);g (b.rb:3);h (c.php);i (d.phpx) 1\n")
    assert {row["function"][0]: row["dso"] for row in store.top()["rows"]} == {
        "f": "[python]", "g": "[ruby]", "h": "[php]", "i": "[unknown]"}
