"""Importing folded and perf script text as people have it."""

import pytest

from support import Store, stacklog

FOLDED = """\
app;[truncated];libz.so.1+0x1a2b0 4
app;main;handle request;read;vfs_read_[k] 3
app;main;parse 7
node;start;JS:*render_[j] 2
python3;Py_RunMain;Job.run (job.py) 1
"""

SCRIPT = """\
pool worker 1  4100/4102  [001]   812.250000:   10101010 cpu-clock:
\tffffffffc0001010 probe+0x10 (/lib/modules/6.1.0/extra/my-mod.ko.xz)
\tffffffff81000cb2 vfs_read+0x22 ([kernel.kallsyms])
\t           f81c7 read+0xf (/usr/lib/libc.so.6 (deleted))
\t            1229 std::map<int, (anonymous namespace)::T>::at+0x2b (/opt/my app (old)/app)

app  4100/4100  [000]   812.260000:   10101010 cpu-clock:
\t    7f0000001040 LazyCompile:*render /srv/a b.js:3+0x40 (/tmp/perf-4100.map)
\t            11c7 helper+0xf (inlined)
\t            11c7 main+0xf (/opt/my app (old)/app)

swapper     0/0     [001]   812.270000:   10101010 cpu-clock:
\tffffffff81000100 do_idle+0x0 ([kernel.kallsyms])

app  4100/4100  [000]   814.249000:   10101010 cpu-clock:
\t           1a2b0 [unknown] (/usr/lib/libz.so.1)
\t               0 [unknown] ([unknown])
"""

SCRIPT_FOLDED = """\
app;[unknown];libz.so.1+0x1a2b0 1
app;main;helper;LazyCompile:*render /srv/a b.js:3_[j] 1
app;std::map<int, (anonymous namespace)::T>::at;read;vfs_read_[k];probe_[k] 1
swapper;do_idle_[k] 1
"""

SAMPLES = {"folded": (FOLDED, FOLDED), "perf-script": (SCRIPT, SCRIPT_FOLDED)}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def load(store, form, text, *flags, **options):
    flags += ("--comm-first",) if form == "folded" else ()
    return store.run("import", "--format", form, *flags, "-", input=text, **options)


def exported(store):
    return store.run("export", "--format", "folded").stdout


SAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no last newline": lambda text: text.rstrip("\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "comments": lambda text: "# run 7\n#\n" + text + "# the end; of 2\n",
    "title": lambda text: "Warning:\nProfile of the outage\n" + text,
    "tabs as spaces": lambda text: text.replace("\t", "        "),
    "indented": lambda text: "".join("    " + line for line in text.splitlines(True)),
    "unindented": lambda text: "".join(line.lstrip(" \t") for line in text.splitlines(True)),
}


@pytest.mark.parametrize("form", SAMPLES)
@pytest.mark.parametrize("way", SAVED)
def test_text_reads_the_same_however_it_was_saved(store, form, way):
    text, expected = SAMPLES[form]
    load(store, form, SAVED[way](text))
    assert exported(store) == expected


def test_folded_marks_give_kinds_and_quality(store):
    load(store, "folded", FOLDED)
    assert store.top("--kernel")["samples"] == 3
    assert store.top()["quality"] == pytest.approx(
        {"lost": 0, "truncated": 4 / 17, "unnamed": 4 / 17}, abs=1e-3)


def test_the_first_field_is_a_frame_unless_told(store):
    store.run("import", "--format", "folded", "-", input="main;work 2\nmain;work 3\nmain 0\n")
    assert exported(store) == "[unknown];main;work 5\n"


def test_folded_text_is_dated_weighed_and_labelled_by_options(store):
    load(store, "folded", "app;work 300\n", "--at", "2026-03-01T10:00:00Z", "--duration", "2s",
         "-F", 100, "--host", "web1", "--label", "team=db")
    top = store.top("--by", "host,label:team")
    assert (top["since"], top["until"]) == ("2026-03-01T10:00:00Z", "2026-03-01T10:00:02Z")
    assert top["cpu_seconds"] == 3
    assert top["rows"][0]["cores"] == 1.5
    assert {"web1", "db"} <= set(top["rows"][0].values())


def test_versions_and_parameter_lists_are_dropped_from_folded_names(store):
    load(store, "folded", "a;memcpy@@GLIBC_2.14 1\na;memcpy 1\na;T::f(int) const 1\n"
                          "a;T::operator() 1\na;f@plt 1\na;main.(*T).f 1\n")
    assert exported(store) == ("a;T::f 1\na;T::operator() 1\na;f@plt 1\na;main.(*T).f 1\n"
                               "a;memcpy 2\n")


def test_images_get_perfs_names(store):
    load(store, "perf-script", SCRIPT)
    images = {row["function"].split(" ")[0]: row["dso"] for row in store.top()["rows"]}
    assert images["probe"] == "[my_mod]"
    assert images["read"] == "libc.so.6"
    assert images["helper"] == "app"
    assert images["LazyCompile:*render"] == "[JIT] tid 4100"
    assert store.top("--cpu", "1")["samples"] == 2
    assert store.top("--thread", "pool worker 1", "--comm", "app", "--tid", "4102")["samples"] == 1


@pytest.mark.parametrize("header, flags, since", [
    ("# captured on    : Sun Mar  1 11:00:02 2026\n", (), "2026-03-01T10:00:00Z"),
    ("# reference time: x = 1772359200.000000 (TOD) = 800.250000000 (monotonic)\n", (),
     "2026-03-01T10:00:12Z"),
    ("", ("--at", "2026-04-01T08:00:00Z"), "2026-04-01T08:00:00Z"),
    ("# captured on    : Sun Mar  1 11:00:02 2026\n", ("--at", "@1000000000"),
     "2001-09-09T01:46:40Z"),
])
def test_times_from_boot_are_dated(store, header, flags, since):
    load(store, "perf-script", header + SCRIPT, *flags, env={"TZ": "CET-1"})
    assert store.top()["since"] == since
    assert store.top("--since", since, "--for", "1s")["samples"] == 3


def test_undated_samples_have_just_ended(store):
    load(store, "perf-script", SCRIPT)
    assert store.top("--since", "10m")["samples"] == 4


def test_losses_and_source_lines_are_kept(store):
    load(store, "perf-script", "app 7 1.000000: 1000 cpu-clock:\n\t11c7 main+0xf (/bin/app)\n"
                               "  app.c:12\n\napp 7 1.500000: PERF_RECORD_LOST lost 3\n")
    top = store.top("--by", "line")
    assert top["quality"]["lost"] == 0.75
    assert top["rows"][0]["line"] == "app.c:12"


def test_several_events_need_a_choice(store):
    text = ("app 7 1.000000: 500 cycles:ppp:  11c7 hot (/bin/app)\n"
            "app 7 1.100000: 900 instructions:  11c7 other (/bin/app)\n")
    refusal = load(store, "perf-script", text, status=1).stderr
    assert "line 2" in refusal and "--event" in refusal
    assert "left out 1" in load(store, "perf-script", text, "--event", "cycles").stderr
    assert exported(store) == "app;hot 1\n"
    assert "of event 'cycles:ppp'" in store.run("report").stdout


def test_fractional_counts_keep_their_shares(store):
    result = load(store, "folded", "a;parse 12.0\na;solve 30.5\na;write 7e0\na;rare .01\n", "-F", 1)
    top = store.top()
    assert "line 2 has a fractional count" in result.stderr
    assert (top["samples"], top["cpu_seconds"]) == (51, 49.51)
    assert [(row["function"], row["self"], row["self_share"] * 49.51) for row in top["rows"]] == [
        (name, count, pytest.approx(weight)) for name, count, weight in
        [("solve", 31, 30.5), ("parse", 12, 12), ("write", 7, 7), ("rare", 1, 0.01)]]


@pytest.mark.parametrize("count, expected", [
    ("first", "a;b 10\n"), ("second", "a;b 20\na;c 5\n"), ("only", "a;b 10 20\na;c 0 5\n")])
def test_one_of_two_counts_is_chosen(store, count, expected):
    load(store, "folded", "a;b 10 20\na;c 0 5\n", "--count", count)
    assert exported(store) == expected


def test_a_name_that_ends_in_a_number_gets_a_note(store):
    assert "line 2 ends in two numbers" in load(store, "folded", "a;b 1\na;rank 3 5\n").stderr
    assert exported(store) == "a;b 1\na;rank 3 5\n"


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_cut_frame_makes_up_no_function(tmp_path, end):
    whole = "app 7 1.000000: 1000 cpu-clock:\n\t11c7 work+0xf (/bin/app)\n"
    frame = "\t1200 main+0x7a (/usr/lib/app)"
    for cut in range(2, len(frame)):
        store = Store(tmp_path / str(cut))
        assert "line 3 is cut short" in load(store, "perf-script", whole + frame[:cut] + end).stderr
        assert exported(store) == "app;[truncated];work 1\n"


def test_a_cut_sample_makes_up_no_period(tmp_path):
    line = "app 7 1.000000: 1000 cpu-clock:  11c7 work+0xf (/bin/app)"
    for cut in range(1, len(line)):
        store = Store(tmp_path / str(cut))
        assert "line 2 is cut short" in load(store, "perf-script", f"{line}\n{line[:cut]}").stderr
        assert exported(store) == "app;work 1\n"


@pytest.mark.parametrize("name", ["#hash", "# 1"])
def test_a_name_like_a_comment_survives_folded_text(store, tmp_path, name):
    load(store, "perf-script", f" {name} x 7 1.000000: 1000 cpu-clock:\n\t1200 main+0x1 (/app)\n")
    again = Store(tmp_path / "again")
    load(again, "folded", exported(store))
    assert again.top("--by", "comm")["rows"][0]["comm"] == f"{name} x"


def contents(store):
    return {path.name: path.read_bytes() for path in store.path.iterdir()}


@pytest.mark.parametrize("form, text, cause", [
    ("folded", "a;b 1\n\na;b\n", "line 3"),
    ("folded", "a;b x\na;b 1\n", "line 1"),
    ("folded", "a;b 1\na;b -2\n", "line 2"),
    ("folded", "a;b 1,5\n", "a count such as 12 or 30.5"),
    ("folded", "a;b 1e99\n", "2^63"),
    ("folded", "a;b nan\n", "line 1"),
    ("folded", "\na;b 10 20\na;c 0 5\n", "line 2 has two counts"),
    ("folded", "a;b 1\nstray text\n", "line 2"),
    ("folded", f"a;b {2 ** 62}\n", "2^63"),
    ("folded", "a;b 1\na\0b 1\n", "line 2 has a NUL"),
    ("folded", "", "no samples"),
    ("folded", SCRIPT, "line 1"),
    pytest.param("folded", "a" * (17 << 20), "16 MiB", id="long line"),
    pytest.param("folded", "a;" * 1000002 + "a 1", "1000000 frames", id="deep stack"),
    ("perf-script", SCRIPT + "\nstray text 12\n", "line 19"),
    ("perf-script", SCRIPT.replace("\t            1229", "\t            12x9"), "line 5"),
    ("perf-script", SCRIPT.replace("812.260000:", "812.26oooo:"), "line 7"),
    ("perf-script", "PERFILE2h\0\0\0", "perf script"),
    ("perf-script", FOLDED, "line 1"),
    ("perf-script", "# only a header\n", "no samples"),
])
def test_a_failed_import_names_its_cause_and_changes_nothing(store, form, text, cause):
    assert cause in load(store, form, text, status=1).stderr
    assert not store.path.exists()
    load(store, "folded", FOLDED)
    before = contents(store)
    load(store, form, text, status=1)
    assert contents(store) == before


@pytest.mark.parametrize("arguments", [
    "--store s f", "--format folded f", "--format folded --store s", "--format svg --store s f",
    "--format folded --store s f g", "--format perf-script --comm-first --store s f",
    "--format folded --at never --store s f", "--format folded --label x --store s f",
])
def test_wrong_usage_exits_2(arguments, tmp_path):
    assert stacklog("import", *arguments.split(), status=2, cwd=tmp_path).stderr
