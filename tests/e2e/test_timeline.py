"""What timeline makes of several spikes, of a latecomer and of a short burst."""

import json

import pytest
from staging import START, stage_lines

LOADS = [("api", 0.2, 0, 900), ("backup", 1.25, 120, 360), ("virus-scan", 2, 180, 360),
         ("cron", 0.5, 600, 660), ("blip", 1, 790, 792)]


@pytest.fixture(scope="module")
def store(workload, tmp_path_factory):
    lines = [f"cpu-clock {1000 * START + time} 10000000 {pid} {pid} {comm};main"
             for pid, (comm, cores, since, until) in enumerate(LOADS, 1)
             for time in range(1000 * since, 1000 * until, round(10 / cores))]
    return stage_lines(workload, tmp_path_factory.mktemp("timeline") / "store", lines, 900,
                       "cpu-clock")


def test_each_spike_is_put_down_to_what_began_it(store):
    result = json.loads(store.run("timeline", "--step=1m", "--json").stdout)
    assert [spike["cause"]["comm"] for spike in result["spikes"]] == ["backup", "cron"]
    assert result["spike"] == result["spikes"][0]
    assert result["spike"]["then"] == {"comm": "virus-scan", "added_cores": 1.5}
    assert "backup added 1.25, then virus-scan added 1.50\n" in store.run(
        "timeline", "--step=1m").stdout


def test_a_burst_within_a_step_shows(store):
    steps = json.loads(store.run("timeline", "--step=1m", "--json").stdout)["steps"]
    assert [step["peak_cores"] for step in steps[-3:]] == [0.2, 1.2, 0.2]
    text = store.run("timeline", "--step=1m", env={"TZ": "UTC"}).stdout
    assert text.count("[burst") == 1 and "[burst of 1.20 at 10:13:10]" in text
