"""Parses the text of reports, whether perf wrote it or we did."""

import collections
import re

Row = collections.namedtuple("Row", "cells graph")

BRANCH = re.compile(r"^([ |]*)--([0-9.]+%?)--(.*)$")
ROW = re.compile(r"^ +\d+\.\d\d%  ")


def parse_graph(lines):
    """Returns the paths from the root, sorted, since perf orders equal branches by address."""
    paths, open_branches = [], [(-1, ())]
    for line in lines:
        name = line.lstrip(" |")
        if branch := BRANCH.match(line):
            column = len(branch[1])
            while open_branches[-1][0] >= column:
                open_branches.pop()
            open_branches.append((column, open_branches[-1][1] + (f"{branch[2]} {branch[3]}",)))
        elif name:
            column, path = open_branches.pop()
            open_branches.append((column, path + (name.removeprefix("---"),)))
        else:
            continue
        paths.append(open_branches[-1][1])
    return sorted(paths)


def parse_report(text):
    """Returns the rows in their order, each with the lines of its graph."""
    rows = []
    for line in text.split("\n"):
        if ROW.match(line):
            rows.append(Row(tuple(re.split(r" {2,}", line.strip())), []))
        elif rows and not line.startswith("#"):
            rows[-1].graph.append(line)
    return rows


def comment(text, start):
    return next(line for line in text.split("\n") if line.startswith(start))


def parse_tau(text):
    """Returns {title: {function: (percent, exclusive, inclusive)}}, in the text's order."""
    blocks = {}
    for line in text.split("\n"):
        if line.startswith(("NODE", "FUNCTION SUMMARY")):
            rows = blocks.setdefault(line.removesuffix(":"), {})
        elif row := re.match(r" *([\d.]+) +([\d.]+) +([\d.]+) (.*)", line):
            rows.setdefault(row[4], tuple(map(float, row.groups()[:3])))
    return blocks
