"""What the tests of native stacks share."""

import re

from support import WORKLOADS, Stacks, run

FLAGS = ("-O2", "-fomit-frame-pointer")


def user_stacks(store, *arguments):
    return Stacks(
        stack._replace(frames=[name for name in stack.frames if not name.endswith("_[k]")])
        for stack in store.folded(*arguments))


def assert_stacks(stacks, marker, pattern, least=20, share=0.99):
    """Of the stacks with a frame that matches `marker`, nearly all match `pattern` from the root.

    Both are regular expressions. Frames are joined by semicolons, and `...` is any run of them.
    """
    chosen = stacks.where(lambda stack: any(re.fullmatch(marker, name) for name in stack.frames))
    assert chosen.samples >= least, stacks
    whole = re.compile(r"(?!\[truncated\])" + pattern.replace("...;", "(.*;)?") + "(;|$)")
    odd = chosen.where(lambda stack: not whole.match(";".join(stack.frames)))
    assert odd.samples <= max(1, (1 - share) * chosen.samples), odd


def after_warm_up(program, *arguments):
    """A command that runs the program once its tables are loaded, under the name "warm".

    Until then, a walk has only the top of one stack to go on.
    """
    link = program.with_name("warm")
    if not link.is_symlink():
        link.symlink_to(program)
    return "sh", "-c", f'{program} plain && sleep 0.3 && exec {link} "$@"', "sh", *arguments


def line_marked(source, comment):
    """Returns FILE:LINE for the line of a workload that has this comment."""
    lines = (WORKLOADS / source).read_text().splitlines()
    return next(f"{source}:{number}" for number, text in enumerate(lines, 1)
                if f"/* {comment} */" in text)


def strip(program, directory):
    """Returns a stripped copy of the program, and its debug file."""
    copy, debug = directory / program.name, directory / f"{program.name}.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", program, copy)
    return copy, debug
