"""The Debian package's life on a machine that runs systemd. `make test-service` runs this."""

import re
import shutil
from pathlib import Path

import debian
import support
from installing import build_package

UNIT = """\
[Unit]
After=basic.target
SuccessAction=poweroff
FailureAction=poweroff

[Service]
ExecStart=/bin/bash /root/guest.sh
StandardOutput=tty
TTYPath=/dev/ttyS1
"""
# The guest has no udev, so a login prompt would wait in vain for its device.
KERNEL_ARGUMENTS = "systemd.wants=check.service systemd.mask=serial-getty@ttyS0.service"


def dependencies(package):
    field = support.run("dpkg-deb", "--field", package, "Depends").stdout
    return [dependency.split()[0] for dependency in field.split(",")]


def boot(disk):
    return re.findall(r"^passed: (\w+)", debian.boot("6.1", disk, KERNEL_ARGUMENTS), re.MULTILINE)


def test_package_installs_upgrades_reboots_and_leaves(tmp_path, workload):
    support.require_root()
    overlay, disk = tmp_path / "overlay", tmp_path / "disk"
    home, units = overlay / "root", overlay / "etc/systemd/system"
    home.mkdir(parents=True)
    units.mkdir(parents=True)
    (units / "check.service").write_text(UNIT)
    shutil.copy(Path(__file__).with_name("guest.sh"), home)
    shutil.copy(workload("busy.c", "-O2", "-fomit-frame-pointer"), home)
    shutil.copy(workload("late_map.c"), home)
    build_package("1", tmp_path).rename(home / "old.deb")
    build_package("2", tmp_path).rename(home / "new.deb")
    debian.make_disk(dependencies(home / "new.deb"), overlay, disk)

    assert boot(disk) == ["installation", "confinement", "jit", "reload", "upgrade"]
    assert boot(disk) == ["reboot", "watchdog", "push", "without_sys_admin", "lost_store",
                          "removal"]
