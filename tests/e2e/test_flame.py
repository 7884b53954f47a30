"""`stacklog flame`, with its page in a real browser."""

import json
import os
import pty
import re

import pytest

from browser import Page, start_chromium, webdriver
from staging import START, stage
from support import Store, stacklog, wait_for

Keys = webdriver.Keys

# 1,000 samples at 100 Hz, in two stretches of 10 s with 20 s between them.
EARLY = """\
server;main;serve;parse;memcpy 300
server;main;serve;write;sys_write_[k] 100
server;main;walk;walk;walk 50
server;[truncated];stray 50
"""
LATE = """\
worker;main;handle (app.py);memcpy 200
worker;main;JS:*render_[j] 300
"""


def add(store, folded, at="02:46:00", *flags, seconds=10):
    stacklog("import", "--format", "folded", "--comm-first", "--store", store, "--frequency", 100,
             "--at", f"2025-03-01T{at}Z", "--duration", seconds, *flags, "-", input=folded)
    return Store(store)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    driver = start_chromium(tmp_path_factory.mktemp("chromium"))
    yield driver
    driver.quit()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("flame") / "store"
    add(path, EARLY)
    return add(path, LATE, "02:46:30")


@pytest.fixture
def open_page(chromium, tmp_path):
    """Every page must ask for nothing but itself, and log nothing."""
    pages = []

    def check():
        for page in pages[-1:]:
            assert page.console() == []
            assert {url for url in page.requests() if not url.startswith("data:")} == {page.url}

    def write_and_open(store, *arguments, zone="UTC"):
        check()
        path = tmp_path / f"flame-{len(pages)}.html"
        store.run("flame", "-o", path, *arguments, env={"TZ": zone})
        pages.append(Page(chromium, path))
        return pages[-1]

    yield write_and_open
    check()


@pytest.fixture
def page(open_page, store):
    return open_page(store)


def test_it_states_its_window_and_quality(open_page, store):
    page = open_page(store, zone="Asia/Kolkata")
    assert page.text("#window") == "2025-03-01 08:16:00 – 08:16:40 IST (40 s)"
    assert dict(page.rows("#facts div")) == {"Samples": "1,000", "Average cores": "0.500",
                                             "Lost": "0.0%", "Truncated": "5.0%", "Unnamed": "0.0%"}
    assert "not recorded" in page.text("#timeline-hint")
    assert re.fullmatch(r"[\d.]+ cores?", page.text("#timeline-top"))


def test_it_states_gaps_in_recording(open_page, store):
    assert open_page(store).text("#gaps") == "Only 20s of 40s recorded (50.0%)"
    assert open_page(store, "--for", "10s").text("#gaps") == ""
    gaps = open_page(store, "--around", "2025-03-01T02:46:30Z", "--for", "21s").text("#gaps")
    assert gaps.startswith("Before: only 1s of 21s recorded (4.8%). It is thin")


def test_frames_have_their_share_and_the_colour_of_their_kind(page):
    assert page.frame("serve")["share"] == pytest.approx(0.4)
    assert page.frame("[truncated]")["share"] == pytest.approx(0.05)
    kinds = {"Native": "parse", "Kernel": "sys_write", "JIT": "JS:*render",
             "Python": "handle (app.py)", "Truncated": "[truncated]"}
    legend = page.script("""return Object.fromEntries([...document.querySelectorAll('#legend li')]
        .map(item => [item.textContent, getComputedStyle(item.firstChild).backgroundColor]))""")
    assert {kind: page.frame(name)["colour"] for kind, name in kinds.items()} == legend
    assert len(set(legend.values())) == len(kinds)
    assert re.search(r"Share\s+40.0%\s+Self\s+0.0%\s+Samples\s+400\s+CPU time\s+4 s",
                     page.hover(page.frame("serve")["element"]))


def test_the_legend_names_the_languages_that_are_there(open_page, tmp_path):
    page = open_page(add(tmp_path / "store", "a;main;f (a.rb) 1\na;main;g (b.php) 1\n"))
    assert "PHP, Ruby" in page.text("#legend")
    assert sorted(page.names(marked="script")) == ["f (a.rb)", "g (b.php)"]


def test_waits_and_memory_have_their_own_units(open_page, workload, tmp_path):
    store = stage(workload, tmp_path / "store")
    page = open_page(store, "--event=wall")
    assert dict(page.rows("#facts div"))["Average threads"] == "50.5"
    assert page.text("#subject").startswith("Wall profile")
    assert re.fullmatch(r"[\d.]+ threads", page.text("#timeline-top"))
    assert re.search(r"Thread time\s+40 s", page.hover(page.frame("lock_cart")["element"]))
    page = open_page(store, "--event=memory")
    assert re.search(r"Growth\s+80 MiB", page.hover(page.frame("fill_cache")["element"]))
    page = open_page(store, "--event=wait", "--around", f"@{START + 30}", "--for=10s")
    assert "lock_cart" in page.names(marked="more")


def test_a_click_zooms(page):
    page.frame("serve")["element"].click()
    assert page.frame("parse")["share"] == pytest.approx(0.75)
    assert page.names(marked="above") == ["all", "server", "main"]
    assert page.names(row=1) == ["server"]
    page.find("#reset-zoom").click()
    assert page.frame("parse")["share"] == pytest.approx(0.3)


def test_search_takes_text_or_a_pattern_and_counts_a_stack_once(page):
    page.search("WALK", "5.0% matched")
    assert page.names(marked="match") == ["walk"] * 3
    page.search("^(parse|memcpy)$", "50.0% matched")
    assert set(page.table()) == {"parse", "memcpy"}
    page.search("(app.py", "20.0% matched")
    page.search("([", "No match, and not a valid pattern")
    page.search("absent", "No match")
    page.search(" walk ", "5.0% matched")
    page.search("[python]", "20.0% matched")
    page.search("[truncated]", "5.0% matched")


def test_the_inverted_view_merges_leaves_and_shows_their_callers(page):
    page.find("#inverted").click()
    assert page.names(row=1)[:3] == ["memcpy", "JS:*render", "sys_write"]
    assert page.frame("memcpy")["share"] == pytest.approx(0.5)
    page.frame("memcpy")["element"].click()
    assert page.names(row=2) == ["parse", "handle (app.py)"]
    assert page.frame("parse")["share"] == pytest.approx(0.6)


def test_a_range_updates_everything(page):
    page.drag_timeline(0.95, 0.6)
    assert page.text("#selection") == "500 samples · 5 s CPU time"
    assert page.names(row=1) == ["worker"]
    assert page.table()["memcpy"] == ["40.0%", "40.0%", "200", "200"]
    assert list(page.bars().values()) == ["5 s"]
    page.drag_timeline(0.3, 0.6)
    assert page.text("#graph") == "No samples in this selection."
    page.find(".chip").click()
    assert sorted(page.names(row=1)) == ["server", "worker"]


def test_the_table_agrees_with_top_and_sorts(page, store):
    assert {name: [int(cell) for cell in cells[2:]] for name, cells in page.table().items()} == {
        row["function"]: [row["self"], row["total"]] for row in store.top()["rows"]
        if row["function"] != "[truncated]"}
    assert list(page.table())[:2] == ["memcpy", "JS:*render"]
    page.find("th button", "Total").click()
    assert list(page.table())[:3] == ["main", "memcpy", "serve"]
    page.find("th button", "Function").click()
    ascending = list(page.table())
    assert ascending == sorted(ascending, key=str.lower)
    page.find("th button", "Function").click()
    assert list(page.table()) == ascending[::-1]
    page.find(".pick", "write").click()
    assert page.names(marked="match") == ["write"]


def test_bars_show_the_slow_rank(open_page, tmp_path):
    labels = ["OMPI_COMM_WORLD_RANK=0", "PMI_RANK=1", "SLURM_PROCID=2", "PMI_RANK=10"]
    for label, solve, host in zip(labels, [200, 200, 800, 200], "aabb"):
        store = add(tmp_path / "store", f"job;solve {solve}\njob;wait {1000 - solve}\n",
                    "02:46:00", "--label", label, "--host", host)
    page = open_page(store)
    assert list(page.bars().items()) == [(f"rank {rank}", "10 s") for rank in (0, 1, 2, 10)]
    page.search("solve", "35.0% matched")
    assert list(page.bars().values()) == [f"{seconds} s of 10 s" for seconds in (2, 2, 8, 2)]
    page.find(".bar .name", "rank 2").click()
    assert page.frame("solve")["share"] == pytest.approx(0.8)
    page.find("#groupings button", "Host").click()
    assert page.bars() == {"a": "4 s of 20 s", "b": "10 s of 20 s"}


def test_the_differential_page_agrees_with_diff(open_page, tmp_path):
    # The base is twice as long, so equal rates have twice the samples.
    base = add(tmp_path / "base", "app;slower 400\napp;same 600\napp;gone 300\napp;rare 4\n"
               "app;lib.so+0x1000 200\n", seconds=20)
    store = add(tmp_path / "store", "app;slower 400\napp;same 320\napp;new 100\napp;rare 6\n"
                "app;lib.so+0x2000 100\n")
    page = open_page(store, "--base-store", base)
    assert page.names(marked="more") == ["all", "app", "slower", "new"]
    assert {name: cells[:3] for name, cells in page.table().items()} == {
        "slower": ["0.200", "0.400", "+0.200"], "gone": ["0.150", "0.000", "−0.150"],
        "new": ["0.000", "0.100", "+0.100"], "same": ["0.300", "0.320", "~ +0.020"],
        "rare": ["0.002", "0.006", "~ +0.004"],
        "[unnamed in lib.so]": ["0.100", "0.100", "~ +0.000"]}
    rows = json.loads(store.run("diff", "--json", "--base-store", base).stdout)["rows"]
    assert {row["function"] for row in rows if row["significant"]} == {"slower", "gone", "new"}
    page.find("#widths-before").click()
    assert page.names(marked="less") == ["gone"]


def test_a_real_recording_agrees_with_top(open_page, record):
    store = record("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=200")
    page, top = open_page(store), store.top()
    assert dict(page.rows("#facts div"))["Samples"] == f"{top['samples']:,}"
    assert page.table()[top["rows"][0]["function"]][2] == f"{top['rows'][0]['self']:,}"
    assert "vfs_read" in page.names(marked="kernel")


def test_a_comparison_with_an_empty_side_shows_the_other(open_page, store):
    page = open_page(store, "--around", "2025-03-01T02:46:10Z", "--for", "10s")
    assert "not recording then" in page.text("#window")
    assert page.names(row=1) == ["server"]
    assert page.names(marked="less") == []


def test_narrow_frames_are_merged_until_zoomed(open_page, tmp_path):
    leaves = "".join(f"app;rare;leaf{number} 1\n" for number in range(200))
    deep = ";".join(["down"] * 20000)
    page = open_page(add(tmp_path / "store", f"{leaves}app;hot 8800\napp;{deep} 1000\n"))
    assert page.frame("200 narrow frames")["share"] == pytest.approx(0.02)
    page.frame("rare")["element"].click()
    assert len(page.names(row=3)) == 200


def test_it_works_by_keyboard(page):
    page.find("#graph").send_keys(Keys.DOWN, Keys.RIGHT, Keys.LEFT, Keys.DOWN, Keys.ENTER)
    assert page.text("#tooltip b") == "main"
    assert page.names(marked="above") == ["all", "server"]
    page.actions().send_keys(Keys.BACKSPACE).perform()
    assert page.names(marked="above") == ["all"]
    page.actions().send_keys(Keys.ESCAPE, "i").perform()
    assert page.names(row=1)[0] == "memcpy"
    page.find("#timeline").send_keys(Keys.RIGHT, Keys.SHIFT + Keys.RIGHT)
    assert page.text(".chip") == "2025-03-01 02:46:00.0 – 02:46:02.0 UTC"
    page.actions().send_keys("/").perform()
    assert page.driver.switch_to.active_element == page.find("#search")


def test_the_keys_work_on_a_fresh_page(page):
    page.actions().send_keys(Keys.DOWN, Keys.ENTER).perform()
    assert page.names(marked="above") == ["all"]


def test_the_url_holds_the_whole_view(page):
    def view():
        return (page.text("main"), page.names(marked="above"), page.names(marked="match"),
                page.find("#search").get_property("value"))

    steps = [lambda: page.drag_timeline(0.4, 0), lambda: page.find("#inverted").click(),
             lambda: page.frame("parse")["element"].click(), lambda: page.find(".bar").click(),
             lambda: page.find("th button", "Total").click(),
             lambda: page.search("(par|wri)[a-z]{1,2}", "80.0% matched"),
             lambda: page.find(".pick", "parse").click()]
    views = [view()]
    for step in steps:
        step()
        assert view() != views[-1]
        views.append(view())
    url = page.driver.current_url
    for earlier in reversed(views[:-1]):
        page.driver.back()
        wait_for(lambda: view() == earlier, "the view before")
    page.load(url)
    assert view() == views[-1]
    page.load(f"{page.url}#range=9_3&group=7_7&picked=999&zoom=99_-0&side=4&sorted=-1&tab=x")
    assert view() == views[0]


def test_a_zoom_is_kept_where_it_exists_and_else_cleared(page):
    page.frame("memcpy")["element"].click()
    page.find("#inverted").click()
    assert (page.names(marked="above"), page.names(row=1)) == (["all"], ["memcpy"])
    page.find("#top-down").click()
    page.drag_timeline(0.4, 0)
    assert page.names(marked="above") == ["all", "server", "main", "serve", "parse"]
    page.drag_timeline(0.95, 0.6)
    assert not page.find("#reset-zoom").is_enabled()
    page.find(".chip").click()
    assert page.names(marked="above") == []


def test_narrow_frames_open_under_a_parent_that_fills_the_width(open_page, tmp_path):
    leaves = "".join(f"app;leaf{number} 1\n" for number in range(200))
    page = open_page(add(tmp_path / "store", f"{leaves}app;hot 9800\n"))
    page.find("#inverted").click()
    page.frame("200 narrow frames")["element"].click()
    assert sorted(page.names(row=2)) == sorted(f"leaf{number}" for number in range(200))


@pytest.fixture
def deep_page(open_page, tmp_path):
    stack = ";".join(f"level{depth}" for depth in range(100))
    return open_page(add(tmp_path / "store", f"app;{stack} 300\napp;other 100\n"))


def test_a_double_click_zooms_to_the_frame_that_was_under_it(deep_page):
    deep_page.actions().double_click(deep_page.frame("level12")["element"]).perform()
    assert deep_page.names(marked="above")[-1] == "level11"


def test_a_picked_function_is_scrolled_to_and_has_its_own_label(deep_page):
    deep_page.search("other|level99", "100.0% matched")
    deep_page.find(".pick", "level99").click()
    graph, frame = deep_page.find("#graph").rect, deep_page.frame("level99")["element"].rect
    assert graph["y"] <= frame["y"] <= graph["y"] + graph["height"]
    assert deep_page.text("#matched") == "100.0% matched"
    assert deep_page.text("#picked") == "75.0% in it"


def test_a_frame_that_comes_under_a_still_pointer_has_no_tooltip(deep_page):
    deep_page.script("arguments[0].dispatchEvent(new MouseEvent('mouseover', {bubbles: true}))",
                     deep_page.frame("level1")["element"])
    assert not deep_page.find("#tooltip").is_displayed()


def test_a_comparison_finds_what_is_gone_and_sorts_by_drops(open_page, tmp_path):
    base = add(tmp_path / "base", "app;gone 300\napp;same 600\napp;less 100\n")
    page = open_page(add(tmp_path / "store", "app;new 500\napp;same 600\napp;less 50\n"),
                     "--base-store", base)
    assert list(page.table()) == ["new", "gone", "less", "same"]
    page.find("th button", "Self change").click()
    assert list(page.table()) == ["gone", "less", "same", "new"]
    page.search("gone", "30.0% matched before, 0.0% after")


def test_a_function_of_several_files_has_no_image_in_a_comparison(open_page, tmp_path):
    def imported(name, file):
        stacklog("import", "--format", "perf-script", "--store", tmp_path / name, "-",
                 input=f"app 7 100.0: 1000 cpu-clock:\n\t10 write+0x1 (/lib/libc.so.6)\n"
                       f"\t20 _start+0x1 (/bin/{file})\n\n")
        return Store(tmp_path / name)

    page = open_page(imported("store", "node"), "--base-store", imported("base", "python3"))
    assert {row[0]: row[1] for row in page.rows("#table-body tr")} == {
        "write": "libc.so.6", "_start": ""}


def test_a_method_of_the_jvm_is_labelled_short(open_page, tmp_path):
    name = "long com.example.App$Inner.hotLoop(int, java.lang.String)"
    page = open_page(add(tmp_path / "store", f"java;{name}_[j] 100\n"))
    assert [page.text("#graph g:last-child div"), *page.table()] == ["App$Inner.hotLoop"] * 2
    assert page.hover(page.frames()[-1]["element"]).startswith(name)


@pytest.fixture
def phone(chromium):
    chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 390, "height": 1400, "deviceScaleFactor": 1, "mobile": True})
    chromium.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    yield
    chromium.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})
    chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_it_is_readable_on_a_phone_and_works_by_touch(phone, open_page, store, tmp_path):
    name = "a_function_with_a_very_long_name_" * 3
    page = open_page(add(tmp_path / "after", f"server;main;{name} 900\nserver;idle 100\n"),
                     "--base-store", store)
    page.find(".pick", name).click()
    assert page.script("""return [document.documentElement, ...document.querySelectorAll(
        'td, th, .pick')].filter(each => each.scrollWidth > each.clientWidth)
        .map(each => each.textContent)""") == []
    ticks = [tick.rect for tick in page.driver.find_elements("css selector", "#timeline-axis *")]
    assert ticks and all(left["x"] + left["width"] <= right["x"]
                         for left, right in zip(ticks, ticks[1:]))
    page.tap(page.frame("main")["element"])
    wait_for(lambda: page.text("#tooltip").startswith("main"), "the frame's figures")
    assert page.names(marked="above") == []
    page.tap(page.frame("main")["element"])
    wait_for(lambda: page.names(marked="above") == ["all", "server"], "the zoom")


def test_the_theme_follows_the_system_and_the_button(open_page, store, chromium):
    def prefer(scheme):
        chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def brightness():
        colour = page.find("body").value_of_css_property("background-color")
        return int(re.findall(r"\d+", colour)[0])

    prefer("dark")
    page = open_page(store)
    assert brightness() < 64
    page.find("#theme").click()
    assert brightness() > 192
    prefer("")


@pytest.mark.parametrize("raw, shown", [
    ("</script><script>window.ran=1</script><!--", None),
    ("<img src=x onerror=window.ran=1>&amp\"'@DATA@", None),
    ("\x1b[31m\x07\udcff\udcc0größe", r"\x1b[31m\x07\xff\xc0größe"),
], ids=["script", "image", "bytes"])
def test_names_stay_text(open_page, tmp_path, raw, shown):
    shown = shown or raw
    page = open_page(add(tmp_path / "store", f"{raw};{raw} 100\n", "02:46:00", "--host", raw))
    assert page.text("#subject") == f"CPU profile of {shown}"
    assert [*page.names(row=1), *page.names(row=2), *page.table(), *page.bars()] == [shown] * 4
    assert page.text("#graph g:last-child div") == shown
    assert page.hover(page.frames()[2]["element"]).startswith(shown)
    assert page.hover(page.find(".bar")).startswith(shown)
    page.find(".pick").click()
    assert page.text(".chip") == shown
    assert page.script("return [window.ran, document.images.length, document.scripts.length]") == [
        None, 0, 3]


def test_the_policy_forbids_the_network_and_other_scripts(chromium, store, tmp_path):
    store.run("flame", "-o", tmp_path / "flame.html")
    page = Page(chromium, tmp_path / "flame.html")
    assert page.script("""return new Promise(resolve => {
        const refused = [];
        addEventListener('securitypolicyviolation', event =>
            refused.push(event.effectiveDirective) === 2 && resolve(refused.sort()));
        document.body.append(Object.assign(document.createElement('script'), {text: '1'}));
        fetch('data:,').catch(() => {});
    })""") == ["connect-src", "script-src-elem"]


def test_an_empty_result_says_why(open_page, store):
    page = open_page(store, "--comm", "absent")
    assert page.state == "empty"
    assert re.fullmatch("No samples\n2025-03-01 .*no match.*", page.text("#notice"))


def test_a_damaged_page_says_so(chromium, store, tmp_path):
    path = tmp_path / "flame.html"
    path.write_text(re.sub(r'(id="data".*\n.{40}).{8}', r"\1", store.run("flame").stdout))
    assert "damaged" in Page(chromium, path).text("#notice")


def test_the_page_is_not_written_to_a_terminal(store):
    terminal, program_end = pty.openpty()
    try:
        assert "-o flame.html" in store.run("flame", stdout=program_end, status=2).stderr
    finally:
        os.close(terminal)
        os.close(program_end)


def test_a_failure_keeps_the_old_page(tmp_path):
    path = tmp_path / "flame.html"
    path.write_text("old")
    Store(tmp_path / "absent").run("flame", "-o", path, status=1)
    assert path.read_text() == "old"
