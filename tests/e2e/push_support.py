"""What the tests of `stacklog push` share. Stacks are Counters keyed by (comm, *frames)."""

import collections
import json
import random
import re
import subprocess

from support import STACKLOG, Store


def make_stacks(programs, seed=0):
    numbers = random.Random(seed)
    return collections.Counter({
        (f"program{program}", "main", f"step{step % 3}", f"leaf{step}"): numbers.randint(1, 99)
        for program in range(programs) for step in range(5)})


def oversized_stacks():
    """One program with more stacks than a profile may have, and one with more bytes."""
    stacks = collections.Counter(
        ("many", f"outer{index // 130}", f"inner{index % 130}") for index in range(16900))
    stacks.update(("long", "main", f"name{index}" + "x" * 1000) for index in range(2500))
    return stacks


def import_stacks(store, stacks, *flags):
    text = "".join(f"{';'.join(stack)} {count}\n" for stack, count in stacks.items())
    store.run("import", "--format", "folded", "--comm-first", *flags, "-", input=text)
    return stacks


def folded_stacks(store):
    stacks = collections.Counter()
    for comm, frames, count in store.folded():
        names = [re.sub(r"_\[[kj]\]$", "", name) for name in frames] or ["[unknown]"]
        stacks[(comm, *names)] += count
    return stacks


def nonzero_counts(output):
    return {name: value for name, value in json.loads(output).items()
            if value and name != "last_accepted"}


class Pusher:
    """Pushes one store to a mock server with one cursor. `log` is of the latest run."""

    def __init__(self, directory, server, background):
        self.server, self.background = server, background
        self.store = Store(directory / "store")
        self.cursor, self.log_path = directory / "cursor", directory / "push.log"

    def start(self, *flags):
        with open(self.log_path, "w") as log:
            return self.background("env", "no_proxy=*", STACKLOG, "push", "--store", self.store,
                                   "--url", self.server.url, "--cursor", self.cursor, "--json",
                                   *flags, stdout=subprocess.PIPE, stderr=log)

    def run(self, *flags, status=0):
        """Returns the counts that are not zero."""
        process = self.start(*flags)
        output, _ = process.communicate(timeout=120)
        assert process.returncode == status, self.log
        return nonzero_counts(output)

    def counts(self):
        if not self.cursor.exists():
            return {}
        return nonzero_counts(
            self.store.run("push", "--cursor", self.cursor, "--status", "--json").stdout)

    @property
    def log(self):
        return self.log_path.read_text()
