"""Fixtures of the end-to-end and VM tests. Plain functions are in e2e/support.py."""

import contextlib
import itertools
import os
import re
from pathlib import Path

import pytest

pytest.register_assert_rewrite("spinners", "support")

import kernels  # noqa: E402
import machine  # noqa: E402
import support  # noqa: E402


@pytest.fixture(autouse=True)
def neutral_environment(monkeypatch):
    """The user's own settings must neither change a result nor send a test to the network."""
    for name in ("STACKLOG_STORE", "DEBUGINFOD_URLS", "NO_COLOR", "NOTIFY_SOCKET", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def workload(tmp_path_factory):
    """workload("x.c", *flags, compiler="gcc", name=None): compiles once, returns the path."""
    built = {}

    def build(source, *flags, compiler="gcc", name=None):
        key = (source, flags, compiler, name)
        if key not in built:
            output = tmp_path_factory.mktemp("workload") / (name or source.split(".")[0])
            built[key] = support.compile_workload(source, output, *flags, compiler=compiler)
        return built[key]

    return build


@pytest.fixture
def record(tmp_path):
    """record(*command, **options): support.record into a new store, which it returns."""
    numbers = itertools.count()

    def into_new_store(*command, **options):
        return support.record(tmp_path / f"store-{next(numbers)}", *command, **options)

    return into_new_store


@pytest.fixture
def background():
    """background(*command, **popen_options): a process that ends with the test at the latest."""
    with support.Background() as processes:
        yield processes.start


@pytest.fixture
def cgroups():
    """Makes cgroups below our own, and returns the file through which a process joins each."""
    support.require_root()
    mounts = support.run("findmnt", "-nt", "cgroup2", "-o", "TARGET", status=None).stdout.split()
    own = re.search(r"^0::/(.*)", Path("/proc/self/cgroup").read_text(), re.M)
    if not mounts or not own or not os.access(Path(mounts[0], own.group(1)), os.W_OK):
        pytest.skip("no cgroup can be made here")
    with contextlib.ExitStack() as made:
        def make(path):
            path.mkdir()
            made.callback(path.rmdir)
            return path

        parent = make(Path(mounts[0], own.group(1), f"test{os.getpid()}.slice"))
        yield lambda name: make(parent / name) / "cgroup.procs"


@pytest.fixture(scope="session")
def vm(tmp_path_factory):
    """vm(kernel, script, *files, **options): machine.run with both programs on the PATH."""
    def boot(kernel, script, *files, **options):
        try:
            result = machine.run(kernel, script, tmp_path_factory.mktemp("vm"),
                                 files=[support.STACKLOG, support.STACKLOGD, *files], **options)
        except kernels.Unavailable as reason:
            pytest.skip(str(reason))
        assert result.status == 0, f"{result.output}\n{result.console}"
        return result

    return boot
