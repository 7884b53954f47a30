"""A disk with a minimal Debian 12 that boots into systemd. Making one needs root."""

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

import kernels
import machine

BASE_PACKAGES = ["dbus", "systemd", "systemd-sysv"]


def bootstrap(packages: Sequence[str]) -> Path:
    """Returns a cached tree. The guest has no network, so it must hold all that it will need."""
    included = ",".join(sorted({*BASE_PACKAGES, *packages}))
    tree = kernels.CACHE / f"debian-{hashlib.sha256(included.encode()).hexdigest()[:12]}"
    if not tree.exists():
        tree.parent.mkdir(parents=True, exist_ok=True)
        partial = tree.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        # In a mount namespace of its own, an interrupted run leaves nothing mounted.
        subprocess.run(["unshare", "--mount", kernels.find_program("debootstrap"),
                        "--variant=minbase", f"--include={included}", "bookworm", partial],
                       check=True)
        partial.rename(tree)
    return tree


def make_disk(packages: Sequence[str], overlay: Path, disk: Path) -> None:
    """Writes an ext4 image of Debian with `packages`, and with the files of `overlay` on top."""
    with tempfile.TemporaryDirectory(dir=disk.parent) as work:
        root = Path(work, "root")
        subprocess.run(["cp", "--archive", bootstrap(packages), root], check=True)
        subprocess.run(["cp", "--recursive", f"{overlay}/.", root], check=True)
        subprocess.run([kernels.find_program("mkfs.ext4"), "-q", "-d", root, disk, "2G"],
                       check=True)


def boot(series: str, disk: Path, arguments: str = "") -> str:
    """Boots from the disk until the guest powers off, and returns what it wrote to ttyS1."""
    kernel = kernels.newest(series)
    with tempfile.TemporaryDirectory(prefix="stacklog-vm-") as work:
        root = Path(work, "root")
        machine.place_base(kernel, [], "init-disk.sh", root)
        output, _ = machine.boot(kernel, root, disk, arguments=arguments, timeout=900, echo=True)
    return output
