"""One program for each runtime, which spins in outer -> middle -> inner, with default flags."""

import collections
import re
import shutil
from pathlib import Path

from support import WORKLOADS, require, run

Runtime = collections.namedtuple("Runtime", "name title program source library")

RUNTIMES = {runtime.name: runtime for runtime in [
    Runtime("python", "CPython", "/usr/bin/python3", "cpython/chain.py", "python3"),
    Runtime("jvm", "HotSpot", "java", "hotspot/Chain.java", "libjvm.so"),
    Runtime("v8", "V8", "node", "v8/chain.js", "node"),
    Runtime("ruby", "Ruby", "/usr/bin/ruby", "ruby/chain.rb", "libruby"),
    Runtime("php", "PHP", "/usr/bin/php", "php/chain.php", "php"),
]}
FUNCTIONS = ["outer", "middle", "inner"]


def prepare(name, directory, stem="Chain"):
    """Puts the program into `directory` under that name. Returns its command, less the seconds."""
    runtime = RUNTIMES[name]
    source = WORKLOADS / runtime.source
    copy = Path(directory, stem + source.suffix)
    if name != "jvm":
        return [require(runtime.program), shutil.copy(source, copy)]
    copy.write_text(source.read_text().replace("class Chain", f"class {stem}"))
    run(require("javac"), "-d", directory, copy)
    return [require(runtime.program), "-cp", directory, stem]


def calls(stack):
    """The (program, function) of each of its frames that is one of the three."""
    found = (re.fullmatch(r"(?:\w+#)?(\w+) \((\w+)\.\w+\)(?:_\[j\])?", frame) or
             re.fullmatch(r"\w+ (\w+)\.(\w+)\(.*\)_\[j\]", frame) for frame in stack.frames)
    pairs = (match.groups() if "." in match.string.partition("(")[0] else match.groups()[::-1]
             for match in found if match)
    return [pair for pair in pairs if pair[1] in FUNCTIONS]


def is_named(stack, stem="Chain"):
    """It is whole, and has the three functions of that program."""
    return "[truncated]" not in stack.frames and calls(stack) == [(stem, f) for f in FUNCTIONS]


def programs(stacks):
    return {program for stack in stacks for program, _ in calls(stack)}


def mapped_runtime(name, pid):
    """The path of the file that holds the runtime of a running process, or None as yet."""
    paths = re.findall(r" r-xp .* (/\S+)$", Path(f"/proc/{pid}/maps").read_text(), re.M)
    found = [path for path in paths if RUNTIMES[name].library in Path(path).name]
    return found[-1] if found else None
