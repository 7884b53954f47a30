"""The builds of Node.js that the tests of V8 run, and how they read its stacks."""

import re
import shlex
import shutil

import pytest

import support
from support import CACHE, WORKLOADS, require, run

SCRIPTS = WORKLOADS / "v8"
FREQUENCY = 999
NEWEST = "26"
UNNAMED = "[unnamed in JIT code]"

OTHER_BUILDS = [pytest.param(build, marks=pytest.mark.matrix)
                for build in ["debian", "18", "20", "22", "24"]]
BUILDS = ["path", NEWEST, *OTHER_BUILDS]

# Debian's reads a few of its modules from /usr/share, so that is overlaid for it alone.
DEBIAN_LAUNCHER = """#!/bin/sh
export LD_LIBRARY_PATH={libraries}
exec unshare --mount sh -c 'mount -t overlay -o lowerdir={root}/usr/share:/usr/share none \\
    /usr/share && exec {root}/usr/bin/node "$@"' node "$@"
"""


def debian_node():
    """Unpacks Debian's packages, since they cannot be installed beside another Node.js."""
    root = CACHE / "debian-nodejs"
    launcher = root / "node"
    if not launcher.exists():
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        offer = run(require("apt-cache"), "madison", "nodejs").stdout
        version = re.search(r"\| *(\S+dfsg\S*) ", offer).group(1)
        needs = run("apt-cache", "depends", f"nodejs={version}").stdout
        run("apt-get", "download", f"nodejs={version}", re.search(r"libnode\d+", needs).group(),
            "libc-ares2", "libuv1", "node-acorn", "node-cjs-module-lexer", "node-undici", cwd=root)
        for package in root.glob("*.deb"):
            run("dpkg", "--extract", package, root)
        libraries = next(root.glob("usr/lib/*/libnode.so.*")).parent
        launcher.write_text(DEBIAN_LAUNCHER.format(root=root, libraries=libraries))
        launcher.chmod(0o755)
    return launcher


def node_of(build):
    if build == "path":
        return require("node")
    if build == "debian":
        return debian_node()
    return support.conda_environment(f"nodejs={build}") / "bin" / "node"


def libnode_of(build):
    return next((node_of(build).parents[1] / "lib").glob("libnode.so.*"))


class Recording:
    """
    Records commands in turn, and reads the samples of each by its name. Until the agent has read a
    file it cannot name the scripts that the file runs, so `node` is run once beforehand.
    """

    def __init__(self, path, node, arguments, lingers=True):
        commands = {"warm-up": [SCRIPTS / "chain.js", 0.5], **arguments}
        # Node.js 18 refuses to hear of Maglev.
        if run(*node, "--no-maglev", "-e", "0", status=None).returncode:
            commands = {name: [word for word in words if word not in ("--maglev", "--no-maglev")]
                        for name, words in commands.items()}
        script = " && ".join(
            shlex.join(["sh", "-c", f'echo {name} $$; exec "$@"', "sh", *map(str, [*node, *words])])
            for name, words in commands.items())
        options = f"--require={SCRIPTS}/linger.js" if lingers else ""
        self.store = support.record(path, "sh", "-c", script, frequency=FREQUENCY,
                                    flags=["--runtimes", "v8"], env={"NODE_OPTIONS": options})
        self.pids = dict(re.findall(r"^(\S+) (\d+)$", self.store.recording.stdout, re.M))

    def stacks(self, name, *flags):
        return self.store.folded("--pid", self.pids[name], *flags)

    def rows(self, name, *flags):
        return self.store.top("--pid", self.pids[name], *flags)["rows"]


def script_frames(stack):
    return [frame.removesuffix("_[j]") for frame in stack.frames if frame.endswith("_[j]")]


def functions(stack):
    """Those frames, without their files."""
    return [frame.split(" (")[0] for frame in script_frames(stack)]


def has_chain(stack, *chain):
    names = functions(stack)
    return any(tuple(names[at:at + len(chain)]) == chain for at in range(len(names)))


def under(stacks, function):
    return stacks.where(lambda stack: function in functions(stack))


def assert_chain_is_named(stacks, seconds):
    """Of chain.js. Samples with no name or no root may be its too, so they count against it."""
    candidates = stacks.where(lambda stack: {"outer", UNNAMED} & set(functions(stack))
                              or "[truncated]" in stack.frames)
    assert candidates.samples > 0.7 * seconds * FREQUENCY
    assert candidates.share(lambda stack: has_chain(stack, "spin", "outer", "middle", "inner")
                            and "[truncated]" not in stack.frames) >= 0.99
