"""Programs whose bytes are not where stat() says: in layers of overlays, and btrfs subvolumes."""

import sys

import spinners
from support import WORKLOADS, require, require_root, run

SCRIPT = WORKLOADS / "layers.sh"
# Where each program is once that has run. The last four agree in inode number, size and time.
PROGRAMS = {
    "data_only": "data_only/data_only",
    "metacopy": "metacopy/metacopy",
    "touched": "touched/touched",
    "nested": "nested/nested",
    "one": "disk/one/one",
    "two": "disk/two/two",
    "three": "merged_twins/three",
    "four": "merged_twins/four",
}

FILL = """mkdir filling; mount -o loop layers.img filling; cd filling
    set_attribute() {
        "$PYTHON" -SIc 'import os, sys; f, k, v = sys.argv[1:]; os.setxattr(f, k, v.encode())' "$@"
    }
    stand_in() {
        truncate -r "$1" "$2"; chmod +x "$2"; set_attribute "$2" trusted.overlay.metacopy ""
    }
    for name in one two three four; do "$BTRFS" -q subvolume create $name; done
    for name in one two three four; do cp ../programs/$name $name/; done
    mkdir blobs redirects data metadata touched nested
    cp ../programs/data_only blobs/blob; cp ../programs/metacopy data/
    cp ../programs/touched touched/; cp ../programs/nested nested/
    touch -d 2001-01-01 */*
    [ "$(stat -c '%i %s' one/* two/* three/* four/* | uniq | wc -l)" = 1 ]
    stand_in blobs/blob redirects/data_only
    set_attribute redirects/data_only trusted.overlay.redirect /blob
    stand_in data/metacopy metadata/metacopy"""


def make_image(workload, directory):
    require_root()
    (directory / "programs").mkdir()
    for name in PROGRAMS:
        built = spinners.build(workload, name).read_bytes()
        (directory / "programs" / name).write_bytes(built.ljust(32768, b"\0"))
        (directory / "programs" / name).chmod(0o755)
    run("truncate", "--size", "16M", directory / "layers.img")
    run(require("mkfs.btrfs"), "--quiet", "--mixed", directory / "layers.img")
    run("unshare", "--mount", "sh", "-ec", FILL, cwd=directory,
        env={"PYTHON": sys.executable, "BTRFS": require("btrfs")})
    return directory / "layers.img"
