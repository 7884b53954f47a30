"""JDKs, their stacks, and the bytecode's own account of which method can call which."""

import collections
import functools
import math
import re
from pathlib import Path

import pytest

import support

SOURCES = support.WORKLOADS / "hotspot"
DEBIAN, NEWEST = 17, 25
RELEASES = [release if release in (DEBIAN, NEWEST)
            else pytest.param(release, marks=pytest.mark.matrix) for release in (8, 11, 17, 21, 25)]
# A short run of a tool is over sooner without the optimising compiler.
QUICK = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]

PRIMITIVES = dict(zip("BCDFIJSVZ", "byte char double float int long short void boolean".split()))
FRAME = re.compile(r"(\S+) (\S+)\.([^.\s]+)\((.*)\)_\[j\]")
Method = collections.namedtuple("Method", "result owner name parameters")


@functools.cache
def home(release):
    javac = (Path(support.require("javac")) if release == DEBIAN
             else support.conda_environment(f"openjdk={release}") / "bin/javac")
    return javac.resolve().parents[1]


def tool(release, name):
    return home(release) / "bin" / name


def include_flags():
    return [f"-I{home(DEBIAN)}/include", f"-I{home(DEBIAN)}/include/linux"]


def compile_workloads(directory):
    """For the oldest release, so that every JDK runs them."""
    support.run(tool(DEBIAN, "javac"), *QUICK, "--release", 8, "-encoding", "UTF-8",
                "-d", directory, *SOURCES.glob("*.java"))
    return directory


def method_of(frame):
    found = FRAME.fullmatch(frame)
    return found and Method(*found.groups())


def chain(stack):
    """The stack's Java methods as "Class.method", from the root."""
    return [f"{method.owner}.{method.name}" for method in map(method_of, stack.frames) if method]


def under(stacks, name):
    return stacks.where(lambda stack: name in chain(stack))


def is_whole(stack):
    return "[truncated]" not in stack.frames


def assert_nearly_all(stacks, predicate):
    """Fails if the share is below 99% by more than three standard errors."""
    assert stacks.share(predicate) >= 0.99 - 3 * math.sqrt(0.99 * 0.01 / stacks.samples)


def is_unnamed(frame):
    return frame.startswith("[") and frame.endswith("_[j]")


def signature(name, descriptor):
    """What a call and the method that it reaches have in common: a Method with no owner."""
    *parameters, result = (
        (PRIMITIVES.get(kind) or kind[1:-1].replace("/", ".")) + "[]" * len(dimensions)
        for dimensions, kind in re.findall(r"(\[*)(L[^;]*;|[A-Z])", descriptor))
    return Method(result, None, name, ", ".join(parameters))


class Bytecode:
    """The calls that javap finds in the classes of some stacks."""

    # These are linked at run time, to whatever a method handle holds.
    DYNAMIC = re.compile(r"// InvokeDynamic|// Method (java/lang/invoke/(Method|Var)Handle\.|"
                         r"invokeExact:|invokeBasic:)")
    CALL = re.compile(r'// (?:Interface)?Method (?:\S*\.)?"?([^.":]+)"?:(\S+)')

    def __init__(self, release, stacks, *flags):
        owners = {method.owner for stack in stacks for method in map(method_of, stack.frames)
                  if method and method.owner.isascii()}
        text = support.run(tool(release, "javap"), *QUICK, *flags, "-p", "-c", "-s", *owners,
                           status=None).stdout
        self.calls, self.dynamic = {}, set()
        for owner, body in re.findall(r"^[a-z ]*(?:class|interface) ([\w.$]+).*?\{$(.*?)^\}", text,
                                      re.M | re.S):
            for head, descriptor, code in re.findall(
                    r"^  (\S.*)\n    descriptor: (\(.*)\n((?:    .*\n)*)", body, re.M):
                name = "<clinit>" if "(" not in head else head.split("(")[0].split()[-1]
                method = signature("<init>" if name == owner else name, descriptor)
                method = method._replace(owner=owner)
                self.calls[method] = {signature(*call) for call in self.CALL.findall(code)}
                if self.DYNAMIC.search(code):
                    self.dynamic.add(method)

    def impossible_calls(self, stack):
        """A class that the JVM generates has no file, so the calls that it makes go unchecked."""
        methods = [method_of(frame) for frame in stack.frames]
        return [(caller, callee) for caller, callee in zip(methods, methods[1:])
                if caller in self.calls and callee and not self.can_call(caller, callee)]

    def can_call(self, caller, callee):
        if callee._replace(owner=None) in self.calls[caller]:
            return True
        if (caller.name, callee.name) == ("enterSpecial", "enter"):  # The JVM generates its code.
            return True
        return caller in self.dynamic and any(
            method.owner.startswith("java.lang.invoke.") for method in (caller, callee))
