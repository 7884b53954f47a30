"""Thinned history, as the agent makes it and as the commands show it."""

import json
import shutil
from pathlib import Path

import pytest

from support import STACKLOGD, Store, require_root, stacklog, wait_for

GOLDEN = Path(__file__).parent.parent / "golden"
THINNED = GOLDEN / "store-v2-thinned"


def answer(command, store, *flags):
    return json.loads(stacklog(command, "--json", "--store", store, *flags).stdout)


def test_an_answer_says_when_it_read_thinned_history(tmp_path):
    assert answer("top", THINNED)["thinned"] is True
    assert "thinned history" in stacklog("top", "--store", THINNED).stdout.splitlines()[0]
    assert answer("status", THINNED)["thinned_until"] == "2023-11-14T22:14:20Z"
    assert "thinned" not in answer("top", GOLDEN / "store-v2")
    assert answer("status", GOLDEN / "store-v2")["thinned_until"] is None
    stacklog("export", "--store", THINNED, "--format", "stacklog", "-o", tmp_path / "slice")
    assert answer("top", tmp_path / "slice")["thinned"] is True


@pytest.mark.parametrize("thins", [True, False])
def test_the_agent_thins_before_it_removes(background, tmp_path, thins):
    require_root()
    store = Store(tmp_path / "store")
    shutil.copytree(GOLDEN / "store-v2", store.path)
    window = ["--since", "@1700000000", "--until", "@1700000060", "--by", "pid"]
    before = answer("top", store, *window)
    limit = answer("status", store)["bytes"] - 1
    background(STACKLOGD, "--store", store, "--pid", background("sleep", "600").pid,
               "--keep", "0", "--keep-size", limit, "--free-percent", "0",
               "--flush-interval", "1s", *([] if thins else ["--thin", "no"]))
    status = wait_for(lambda: ((now := answer("status", store))["thinned_until"]
                               or now["expired_until"]) and now, "the size limit")
    assert bool(status["thinned_until"]) == thins
    assert bool(status["expired_until"]) != thins
    if thins:
        assert answer("top", store, *window)["rows"] == before["rows"]
