"""Debian's kernels and busybox, unpacked into a cache. Nothing is installed on the host."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stacklog" / "vm"

# Each of these depends on the newest kernel of its series.
METAPACKAGES = {"6.1": "linux-image-cloud-amd64", "6.12": "linux-image-6.12-cloud-amd64"}


class Unavailable(Exception):
    """This host lacks something that the VM needs."""


def find_program(name: str) -> str:
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    if not path:
        raise Unavailable(f"{name} is not installed")
    return path


def unpack(package: str) -> Path:
    """Returns a directory with the package's files, downloading it the first time."""
    directory = CACHE / package
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{package}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not directory.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                download(package, Path(work)).rename(directory)
    return directory


def download(package: str, work: Path) -> Path:
    result = subprocess.run([find_program("apt-get"), "download", package], cwd=work,
                            capture_output=True, text=True)
    if result.returncode != 0:
        raise Unavailable(f"cannot download {package}: {result.stderr.strip()}")
    files = work / "files"
    subprocess.run(["dpkg-deb", "--extract", next(work.glob("*.deb")), files], check=True)
    for modules in files.glob("lib/modules/*"):
        subprocess.run([find_program("depmod"), "--basedir", files, modules.name], check=True)
    return files


@dataclass(frozen=True)
class Kernel:
    release: str
    files: Path

    @property
    def image(self) -> Path:
        return self.files / "boot" / f"vmlinuz-{self.release}"

    def module_files(self, names: list[str]) -> set[Path]:
        """The files that `modprobe` needs for these modules, relative to `files`."""
        directory = Path("lib/modules") / self.release
        needed = {directory / "modules.dep"}
        for line in (self.files / directory / "modules.dep").read_text().splitlines():
            paths = line.replace(":", "").split()
            if Path(paths[0]).name.split(".")[0].replace("-", "_") in names:
                needed.update(directory / path for path in paths)
        return needed


def newest(series: str) -> Kernel:
    result = subprocess.run([find_program("apt-cache"), "depends", METAPACKAGES[series]],
                            capture_output=True, text=True)
    match = re.search(rf"linux-image-({re.escape(series)}\.\S+-cloud-amd64)", result.stdout)
    if not match:
        raise Unavailable(f"apt offers no Debian {series} cloud kernel")
    return Kernel(match[1], unpack(match[0]))
