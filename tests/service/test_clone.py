"""Building, packaging and installing from a fresh clone of what is committed."""

import os
import shutil

from installing import assert_records_and_reports
from support import ROOT, require_root, run


def test_an_installation_outlives_its_checkout(workload, tmp_path):
    require_root()
    checkout, prefix = tmp_path / "checkout", tmp_path / "prefix"
    run("git", "clone", "--upload-pack", "git -c safe.directory='*' upload-pack", ROOT.as_uri(),
        checkout)
    for goal in (["install", f"PREFIX={prefix}"], ["deb"]):
        run("make", f"-j{os.cpu_count()}", *goal, cwd=checkout, env={"MAKEFLAGS": ""}, timeout=1800)
    [package] = checkout.glob("build/stacklog_*.deb")
    assert "./usr/sbin/stacklogd" in run("dpkg-deb", "--contents", package).stdout
    shutil.rmtree(checkout)
    assert_records_and_reports(prefix / "bin/stacklog", workload("busy.c", "-O2"), tmp_path / "s")
