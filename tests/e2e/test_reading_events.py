"""Waits, memory growth and perf's events in the reading commands."""

import gzip
import json
import re

import pytest
from staging import MIB, START, stage
from support import Store

WAITED = 50 * 60 + 2.5 + 0.5 + 20
STALL = "--since", f"@{START + 30}", "--for", "10s"


@pytest.fixture(scope="module")
def store(workload, tmp_path_factory):
    return stage(workload, tmp_path_factory.mktemp("events") / "store")


def parsed(store, *arguments):
    return json.loads(store.run(*arguments, "--json").stdout)


def figures(document, key, field):
    return {row[key]: row[field] for row in document["rows"] if row[field]}


@pytest.mark.parametrize("command", ["top", "report", "callers parse", "export --format=folded",
                                     "timeline --event=cpu --json", "diff --base-since=@0"])
def test_without_an_event_answers_are_about_the_cpu(store, workload, tmp_path, command):
    alone = stage(workload, tmp_path / "cpu", "cpu-clock")
    assert store.run(*command.split()).stdout == alone.run(*command.split()).stdout


@pytest.mark.parametrize("event, function", [
    ("wait", "futex_wait"), ("memory", "fill_cache"), ("page-faults", "fill_cache")])
def test_a_stores_only_event_is_the_default(workload, tmp_path, event, function):
    assert stage(workload, tmp_path / "store", event).top()["rows"][0]["function"] == function


def test_waits_are_weighed_by_their_time(store):
    top = store.top("--event=wait")
    assert (top["event"], top["seconds"], top["cpu_seconds"]) == ("wait", WAITED, None)
    assert figures(top, "function", "seconds") == {
        "futex_wait": 3000, "nanosleep": 20, "fsync": 2.5, "commit": 0.5}
    assert figures(top, "function", "total_seconds")["lock_cart"] == 40
    assert re.search(r"THREADS +TIME .*\n.* 50.000 +3000.00 s +3000 .* futex_wait",
                     store.run("top", "--event=wait").stdout)


def test_a_wait_is_cut_to_the_window(store):
    for cut in 0.001, 30.5, 51.25:
        halves = [store.top("--event=wait", side, f"@{START + cut}")["seconds"]
                  for side in ("--until", "--since")]
        assert sum(halves) == pytest.approx(WAITED) and all(halves)


def test_wall_time_is_both_and_goes_by_reason(store):
    wall = store.top("--event=wall", "--by=reason")
    assert (wall["seconds"], wall["recorded_seconds"]) == (WAITED + 6, 60)
    assert figures(wall, "reason", "seconds") == {
        "lock": 3000, "sleep": 20, "running": 6, "disk": 2.5, "runnable": 0.5}
    assert store.top("--event=wall", "--reason=disk,running")["seconds"] == 8.5
    assert "--event wait" in store.top("--reason=lock")["hint"]
    assert "choose from: running" in store.run("top", "--reason=locks", status=2).stderr


def test_memory_is_weighed_in_bytes(store):
    top = store.top("--event=memory")
    assert top["bytes"] == figures(top, "function", "total_bytes")["main"] == 81 * MIB
    assert figures(top, "function", "bytes") == {"fill_cache": 80 * MIB, "handle": MIB}
    assert re.search(r"80.0 MiB +10  fill_cache", store.run("callers", "fill_cache",
                                                            "--event=memory").stdout)


def test_a_report_has_perfs_period(store):
    assert "of event 'page-faults'\n# Event count (approx.): 10000\n" in store.run(
        "report", "--event=page-faults").stdout


@pytest.mark.parametrize("event, words", [("wait", "the setting wait-frequency"),
                                          ("memory", "the setting memory-growth"),
                                          ("cycles", "record --event cycles")])
def test_an_event_that_was_not_recorded_says_what_records_it(workload, tmp_path, event, words):
    top = stage(workload, tmp_path / "store", "cpu-clock").top("--event", event)
    assert top["empty"] == "not_recording" and f"events: cpu; {words}" in top["hint"]


def test_diff_finds_the_wait_that_grew_among_idle_threads(store):
    arguments = "diff", "--around", f"@{START + 30}", "--for=10s", "--sort=total"
    changed = [row for row in parsed(store, *arguments, "--event=wait")["rows"]
               if row["significant"]]
    assert {row["function"]: (row["change"], row["base_seconds"], row["seconds"])
            for row in changed} == {"handle": (4, 0, 40), "lock_cart": (4, 0, 40)}
    assert "Threads: 50.000, then 50.000" in store.run(*arguments, "--event=wait").stdout
    assert figures(parsed(store, *arguments, "--event=memory"), "function",
                   "change")["fill_cache"] == 8 * MIB


def test_folded_counts_are_milliseconds_or_bytes(store):
    assert store.folded("--event=wait", "--comm=db") == [
        ("db", ["main", "commit"], 500), ("db", ["main", "commit", "fsync"], 2500)]
    assert store.folded("--event=wall").samples == 1000 * (WAITED + 6)
    assert store.folded("--event=memory").samples == 81 * MIB


@pytest.mark.parametrize("event, words", [
    ("wait", [b"off_cpu", b"nanoseconds", b"wait_reason"]), ("wall", [b"wall", b"nanoseconds"]),
    ("memory", [b"memory_growth", b"bytes"])])
def test_pprof_has_the_events_unit(store, event, words):
    profile = gzip.decompress(store.run("export", "--format=pprof", "--event", event,
                                        text=False).stdout)
    assert all(bytes([len(word)]) + word in profile for word in words)


def test_a_slice_holds_every_event_unless_one_is_chosen(store, tmp_path):
    whole, waits = Store(tmp_path / "whole"), Store(tmp_path / "waits")
    store.run("export", "--format=stacklog", "-o", whole, *STALL)
    store.run("export", "--format=stacklog", "-o", waits, "--event=wait", *STALL)
    for event in "cpu", "wait", "wall", "memory", "page-faults":
        keys = "--by=reason,function", "--event", event
        assert whole.top(*keys) == store.top(*keys, *STALL)
    assert whole.top() == store.top(*STALL)
    assert waits.top() == store.top("--event=wait", *STALL)
    dump = "threads", "--at", f"@{START + 35}"
    assert parsed(whole, *dump) == parsed(store, *dump)
    assert "count twice" in store.run("top", "--event=wait", "--store", waits, status=1).stderr


def test_a_timeline_shows_stalls_and_growth_but_no_idle_pool(store):
    steps = parsed(store, "timeline", "--step=5s")["steps"]
    assert [step["stalled"] for step in steps] == [
        *[{}] * 6, {"lock": 4}, {"lock": 4}, {}, {}, {"runnable": 0.1, "disk": 0.5}, {}]
    assert steps[0]["waiting"] == {"lock": 50, "sleep": 1}
    assert [step["growth_bytes"] // MIB for step in steps[5:9]] == [0, 40, 40, 0]
    text = store.run("timeline", "--step=5s").stdout
    assert re.search(r"CORES STALLED +GROWTH", text)
    assert re.search(r":30 +0.10 +4.00 +40.0 MiB \|.* \[lock 4.0, most in api\]  "
                     r"\[leaky \+40.0 MiB\]", text), text


def test_a_pool_that_fills_up_again_is_no_stall(store):
    steps = parsed(store, "timeline", "--step=2s", "--since", f"@{START + 24}", "--for=20s")
    assert [step["stalled"] for step in steps["steps"]] == [{}] * 3 + [{"lock": 4}] * 5 + [{}] * 2


def test_a_stall_shows_when_nothing_ran(store):
    assert "[disk 1.0, most in db" in store.run("timeline", "--comm=db").stdout


def test_a_timeline_of_waits_goes_by_reason(store):
    steps = parsed(store, "timeline", "--event=wait", "--step=20s")["steps"]
    assert [figures(step, "reason", "threads") for step in steps] == [
        {"lock": 50, "sleep": 1}, {"lock": 50}, {"lock": 50, "disk": 0.125, "runnable": 0.025}]
    assert "Peak: 8.00 MiB/s" in store.run("timeline", "--event=memory").stdout


def test_threads_at_a_moment(store):
    def dump(second, *filters):
        return {thread["tid"]: thread for thread in
                parsed(store, "threads", "--at", f"@{START + second}", *filters)["threads"]}

    threads = dump(35)
    assert sorted(threads) == list(range(100, 151))
    assert threads[146] == {
        "pid": 100, "tid": 146, "comm": "api", "thread": "api", "host": "", "reason": "lock",
        "since": "2026-03-01T10:00:30Z", "stack": ["main", "handle", "lock_cart", "futex_wait"]}
    assert threads[100]["since"] == "2026-03-01T09:00:00Z"
    assert (threads[150]["reason"], threads[150]["stack"][-1]) == ("running", "parse")
    assert dump(51.2)[200]["reason"] == "disk"
    assert list(dump(35, "--function=lock_cart")) == [146, 147, 148, 149]
    assert parsed(store, "threads")["at"] == "2026-03-01T10:00:59.999Z"


def test_threads_with_one_stack_are_grouped(store):
    heading, *groups = store.run("threads", "--at", f"@{START + 35}", "-n", 1,
                                 env={"TZ": "UTC"}).stdout.split("\n\n")
    assert heading == "2026-03-01 10:00:35.000 UTC: 51 threads, 1 running, 50 lock"
    assert len(groups) == 3
    assert ('lock for 5s: "api" 146, of api 100\n(3 more; -n 0 shows all)\n'
            "    futex_wait\n    lock_cart\n    handle\n    main") in map(str.rstrip, groups)
    assert "not recording" in store.run("threads", "--at=@1000").stdout
