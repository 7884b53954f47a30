"""A real Pyroscope, in a network namespace of its own that has only loopback."""

import collections
import json
import os
import subprocess
import time

import pytest

from support import STACKLOG, require, require_root, run, wait_for

URL = "http://127.0.0.1:4040"
CPU_TIME = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
SAMPLES = "process_cpu:samples:count:cpu:nanoseconds"
ADDRESS_FLAGS = """
    server.http-listen-address server.grpc-listen-address
    memberlist.bind-addr memberlist.advertise-addr ingester.lifecycler.addr
    segment-writer.lifecycler.addr query-frontend.instance-addr distributor.ring.instance-addr
    compactor.ring.instance-addr overrides-exporter.ring.instance-addr
    query-scheduler.ring.instance-addr store-gateway.sharding-ring.instance-addr
""".split()
PORT_FLAGS = {"metastore.address": 9095, "query-backend.address": 9095,
              "metastore.raft.bind-address": 9099, "metastore.raft.advertise-address": 9099}


class Pyroscope:
    def __init__(self, background, directory, *flags):
        binary = os.environ.get("STACKLOG_PYROSCOPE")
        if not binary:
            pytest.skip("STACKLOG_PYROSCOPE does not name a Pyroscope binary")
        require_root()
        self.curl, nsenter = require("curl"), require("nsenter")
        with open(directory / "pyroscope.log", "w") as log:
            process = background.start(
                require("unshare"), "--net", "sh", "-c",
                '"$0" link set lo up && echo && exec "$@" >&2',
                require("ip"), os.path.abspath(binary), "-usage-stats.enabled=false",
                "-self-profiling.disable-push=true", "-architecture.storage=v2",
                "-metastore.min-ready-duration=0", "-segment-writer.min-ready-duration=0",
                f"-compaction-worker.temp-dir={directory}",
                *(f"-{flag}=127.0.0.1" for flag in ADDRESS_FLAGS),
                *(f"-{flag}=127.0.0.1:{port}" for flag, port in PORT_FLAGS.items()), *flags,
                cwd=directory, stdout=subprocess.PIPE, stderr=log)
        assert process.stdout.readline(), "the namespace could not be set up"
        self.enter = [nsenter, f"--net=/proc/{process.pid}/ns/net"]

        def is_ready():
            assert process.poll() is None, (directory / "pyroscope.log").read_text()[-2000:]
            time.sleep(0.5)
            return self.fetch("/ready", status=None).returncode == 0

        wait_for(is_ready, "Pyroscope to be ready", timeout=240)

    def fetch(self, path, *arguments, **options):
        return run(*self.enter, self.curl, "--noproxy", "*", "-sS", "--fail-with-body", *arguments,
                   URL + path, **options)

    def push(self, store, *arguments, **options):
        return run(*self.enter, STACKLOG, "push", "--store", store, "--url", URL, *arguments,
                   env={"no_proxy": "*"}, **options)

    def self_values(self, matcher, services=("app",), profile_type=SAMPLES, hours_ago=(23, -0.02)):
        """The values by leaf function, by default of the last day.

        Until it compacts them, the server finds profiles only by their exact service name.
        """
        return sum((self._select(f"{{{matcher},service_name={json.dumps(name)}}}", profile_type,
                                 hours_ago) for name in services), collections.Counter())

    def _select(self, selector, profile_type, hours_ago):
        start, end = (int((time.time() - hours * 3600) * 1000) for hours in hours_ago)
        query = {"profileTypeID": profile_type, "labelSelector": selector, "maxNodes": 1000000,
                 "start": start, "end": end}
        answer = self.fetch("/querier.v1.QuerierService/SelectMergeStacktraces", "--header",
                            "Content-Type: application/json", "--data", json.dumps(query))
        graph = json.loads(answer.stdout).get("flamegraph", {})
        values = collections.Counter()
        for level in graph.get("levels", []):
            # Four numbers a node: offset, total, self and name.
            for own, name in zip(level["values"][2::4], level["values"][3::4]):
                values[graph["names"][int(name)]] += int(own)
        return +values
