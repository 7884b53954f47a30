"""`make install` and the DaemonSet. tests/service has the package's life under systemd."""

import re

import yaml

from installing import assert_records_and_reports, make
from support import BUILD, ROOT, Store, require, require_root, run


def files_in(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def test_an_installed_copy_works_and_uninstalls(workload, tmp_path):
    require_root()
    stage = tmp_path / "a stage"
    prefix = stage / "opt/sl"
    make("install", DESTDIR=stage, PREFIX="/opt/sl")
    assert all(name.startswith("opt/sl/") for name in files_in(stage))
    unit = (prefix / "lib/systemd/system/stacklog.service").read_text()
    assert "ExecStart=/opt/sl/sbin/stacklogd --config /opt/sl/etc/stacklog/stacklog.conf" in unit
    assert_records_and_reports(prefix / "bin/stacklog", workload("busy.c", "-O2"), tmp_path / "s")

    (prefix / "etc/stacklog/stacklog.conf").write_text("keep = 7d\n")
    make("install", DESTDIR=stage, PREFIX="/opt/sl")
    make("uninstall", DESTDIR=stage, PREFIX="/opt/sl")
    assert files_in(stage) == {"opt/sl/etc/stacklog/stacklog.conf"}
    assert (prefix / "etc/stacklog/stacklog.conf").read_text() == "keep = 7d\n"


def test_an_installed_agent_names_and_reads_the_installed_file(tmp_path):
    make("install", PREFIX=tmp_path)
    agent, config = tmp_path / "sbin/stacklogd", tmp_path / "etc/stacklog/stacklog.conf"
    assert f"(default:{config})" in "".join(run(agent, "--help").stdout.split())
    assert str(config) in (tmp_path / "share/man/man8/stacklogd.8").read_text()
    config.write_text("kep = 7d\n")
    assert f"{config}, line 1" in run(agent, "--pid", 2**31 - 1, status=1).stderr


def test_the_daemonsets_command_works_with_its_privileges(workload, background, tmp_path):
    """A stand-in for the pod: its capabilities, and every namespace of its own but the pids'."""
    require_root()
    documents = yaml.safe_load_all((ROOT / "tools/packaging/daemonset.yaml").read_text())
    [pod] = [item["spec"]["template"]["spec"] for item in documents if item["kind"] == "DaemonSet"]
    [container] = pod["containers"]
    program, *flags = [word.replace("$(NODE_NAME)", "node-7") for word in container["command"]]
    granted = container["securityContext"]["capabilities"]["add"]
    unit = (ROOT / "tools/packaging/stacklog.service.in").read_text()
    assert granted == re.findall(r"CAP_(\w+)", re.search("AmbientCapabilities=.*", unit)[0])
    assert pod["hostPID"]

    busy = workload("busy.c", "-O2")
    target, store = background(busy), Store(tmp_path / "store")
    run(require("unshare"), "--mount", "--net", "--ipc", "--uts", "--cgroup",
        "sh", "-ec", 'mount -t tmpfs none "$0"; exec "$@"', busy.parent, require("setpriv"),
        "--bounding-set", ",".join(["-all", *(f"+{name.lower()}" for name in granted)]),
        BUILD / program, *flags, "--config", "/dev/null", "--store", store, "--pid", target.pid,
        "--duration", "1s", "-F", "499", "--free-percent", "0")
    assert store.folded("--host", "node-7").holding("busy_inner").whole_share() >= 0.95
