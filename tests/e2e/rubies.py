"""The builds of Ruby that the tests record, and how to read their frames."""

import re
from pathlib import Path

import pytest

import support

WORKLOADS = support.WORKLOADS / "ruby"
DEBIAN, NEWEST = "3.1", "4.0"
VERSIONS = [DEBIAN, "3.2", "3.3", "3.4", NEWEST]
# A method in C has no file, and is told from a native function by its class.
RUBY_FRAME = re.compile(r".* \(.*\)|[A-Z][\w:]*[#.](?!cold|part|isra|constprop)[^.]+|\[ruby\].*")


def matrix(versions, always=(DEBIAN, NEWEST)):
    return [pytest.param(version, marks=[] if version in always else [pytest.mark.matrix])
            for version in versions]


def interpreter(version):
    if version == DEBIAN:
        return Path(support.require("ruby3.1"))
    return support.conda_environment(f"ruby={version}") / "bin/ruby"


def library(ruby):
    return Path(re.search(r"/\S*/libruby\S*", support.run("ldd", ruby).stdout).group()).resolve()


def include_flags(ruby):
    paths = support.run(ruby, "-e", "puts RbConfig::CONFIG.values_at(*ARGV)", "rubyhdrdir",
                        "rubyarchhdrdir").stdout
    return [f"-I{path}" for path in paths.splitlines()]


def ruby_frames(stack):
    return [frame for frame in stack.frames if RUBY_FRAME.fullmatch(frame)]


def is_unnamed(frame):
    return frame.startswith("[ruby]")


def chain_share(stacks, chain):
    """The share of the samples whose Ruby frames begin with this chain."""
    return stacks.share(lambda stack: ruby_frames(stack)[:len(chain)] == chain)
