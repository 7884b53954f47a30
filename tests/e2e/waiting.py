"""What the tests of waits share."""

import json
import math
import subprocess

import support


def build(workload, name="waiter"):
    return workload("waits/waiter.c", "-O2", "-fomit-frame-pointer", "-pthread", name=name)


def record(store, *command, frequency=20, flags=(), **options):
    return support.record(store, *command, frequency=49,
                          flags=["--wait-frequency", frequency, *flags], **options)


def start_ready(background, *command, **options):
    """Starts a program, and waits for the line that it prints once it is in place."""
    process = background(*command, stdout=subprocess.PIPE, **options)
    assert process.stdout.readline()
    return process


def record_running(path, pid, seconds, *flags, frequency=20):
    support.require_root()
    return support.Store(path, support.stacklog(
        "record", "--store", path, "--pid", pid, "--duration", f"{seconds}s", "--wait-frequency",
        frequency, *flags))


def seconds_by_reason(store, *arguments, event="wait"):
    rows = store.top("--event", event, "--by", "reason", *arguments)["rows"]
    return {row["reason"]: row["seconds"] for row in rows}


def threads(store, *arguments):
    return json.loads(store.run("threads", "--json", *arguments).stdout)["threads"]


def sampling_error(share, visits):
    """Five standard deviations of a share that was estimated from visits of uneven weight."""
    return 5 * math.sqrt(13 / 12 * share * (1 - share) / visits)
