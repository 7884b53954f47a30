"""Programs that spend their time in one function of a given name, and what to assert of them."""

import json
import subprocess

from support import STACKLOG, Store, require_root

FREQUENCY = 1999


def build(workload, name, *flags):
    """The program NAME, whose work is done in in_NAME."""
    return workload("named_spin.c", "-O2", "-fomit-frame-pointer", f"-DNAME=in_{name}", *flags,
                    name=name)


def names(stacks):
    """The kernel has functions with the same prefix, such as in_group_p."""
    return {frame[3:] for stack in stacks for frame in stack.frames
            if frame.startswith("in_") and not frame.endswith("_[k]")}


def assert_spins_in(stacks, name, entry="_start"):
    """Its own name and no other's, in whole stacks but for a few while its table was built."""
    assert names(stacks) == {name}
    assert stacks.share(lambda stack: f"in_{name}" in stack.frames) >= 0.5
    assert stacks.holding(f"in_{name}").share(
        lambda stack: "[truncated]" not in stack.frames and entry in stack.frames) >= 0.9


def status(store):
    return json.loads(store.run("status", "--json").stdout)


def start_recorder(background, path, *arguments, **options):
    """A recording in the background, which is readable as it goes. It must be given a scope."""
    require_root()
    assert {"--", "--pid", "--cgroup"} & set(arguments)
    options = {"stderr": subprocess.PIPE, "text": True, **options}
    return Store(path, background(STACKLOG, "record", "--store", path, "-F", FREQUENCY,
                                  "--flush-interval", "200ms", *arguments, **options))
