"""A runtime's steps are loaded when it is first met, while sampling goes on."""

import os
import shutil

import pytest

import waiting
from php_support import DEBIAN, SCRIPTS, functions, interpreter

NOTE = "will have only native frames"


@pytest.fixture
def unannounced(tmp_path_factory):
    """A command that runs PHP for two seconds, and does not mention it."""
    script = tmp_path_factory.mktemp("late") / "run"
    script.write_text(f"#!/bin/sh\nexec {interpreter(DEBIAN)} {SCRIPTS}/chain.php 2\n")
    script.chmod(0o755)
    return script


@pytest.fixture
def refusing(workload):
    """An environment in which nothing more can be loaded once a recording has begun."""
    return os.environ | {"LD_PRELOAD": str(workload("refuse_reload.c", "-shared", "-fPIC"))}


def inner_share(store):
    return store.folded().share(lambda stack: "inner" in functions(stack))


def test_a_runtime_that_nothing_announced_is_named(record, unannounced):
    store = record(unannounced)
    assert store.folded().samples > 0.9 * 2 * 499
    assert inner_share(store) > 0.8
    assert NOTE not in store.recording.stderr


def test_a_runtime_whose_steps_are_refused_keeps_its_native_stacks(record, unannounced, refusing):
    store = record(unannounced, env=refusing)
    stacks = store.folded()
    assert "the kernel refused the sampler" in store.recording.stderr
    assert NOTE in store.recording.stderr
    assert stacks.share(lambda stack: "execute_ex" in stack.frames) > 0.9
    assert stacks.whole_share() >= 0.99 and inner_share(store) == 0


def test_an_expected_runtime_is_there_from_the_start(record, unannounced, refusing):
    chosen = record(unannounced, flags=["--runtimes", "php"], env=refusing)
    mentioned = record(interpreter(DEBIAN), SCRIPTS / "chain.php", 1, env=refusing)
    for store in chosen, mentioned:
        assert NOTE not in store.recording.stderr and inner_share(store) > 0.8


def test_a_thread_that_already_waits_is_walked_again(background, tmp_path):
    script = tmp_path / "nap.php"
    script.write_text('<?php function nap() { echo "\\n"; sleep(600); } nap();')
    process = waiting.start_ready(background, shutil.copy(interpreter(DEBIAN), tmp_path / "run"),
                                  script)
    store = waiting.record_running(tmp_path / "store", process.pid, 3)
    assert any("nap" in functions(stack) for stack in store.folded("--event", "wait"))


def test_memory_growth_goes_on_with_the_new_steps(record, tmp_path):
    script = tmp_path / "hoard.php"
    script.write_text(f"""#!{interpreter(DEBIAN)}
<?php function hoard() {{
    for ($i = 0; $i < 40; $i++) {{ $kept[] = str_repeat("x", 1 << 20); usleep(50000); }}
}}
hoard();""")
    script.chmod(0o755)
    (tmp_path / "run").symlink_to(script)
    stacks = record(tmp_path / "run", flags=["--memory-growth", "yes"]).folded("--event", "memory")
    assert any("hoard" in functions(stack) for stack in stacks)
