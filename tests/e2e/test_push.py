"""`stacklog push` against a mock server: delivery, failures and the cursor."""

import base64
import json
import os
import random
import re
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

from mock_pyroscope import MockPyroscope, Profile, accept, hang, respond, store_then_hang
from push_support import Pusher, folded_stacks, import_stacks, make_stacks
from support import STACKLOG, Store, require, require_root, run, stacklog, wait_for

SECRET = "s3cr3t-of-the-test"


@pytest.fixture
def idle_server():
    with MockPyroscope() as mock:
        yield mock


@pytest.fixture
def server(idle_server):
    return idle_server.start()


@pytest.fixture
def pusher(tmp_path, idle_server, background):
    return Pusher(tmp_path, idle_server, background)


@pytest.fixture
def stacks(pusher):
    """Three minutes of twelve programs, so 36 requests."""
    return sum((import_stacks(pusher.store, make_stacks(12, seed), "--at", f"{seed} min ago")
                for seed in (3, 2, 1)), start=make_stacks(0))


def total(stacks):
    return sum(stacks.values())


def test_every_sample_arrives_and_a_second_push_sends_only_the_new(server, pusher, stacks):
    assert pusher.run() == {"sent": total(stacks)}
    assert server.stacks() == stacks
    assert len(server.requests) == 36
    assert {request.path for request in server.requests} == {"/push.v1.PusherService/Push"}

    pusher.run()
    assert len(server.requests) == 36

    stacks += import_stacks(pusher.store, make_stacks(2, 9), "--at", "30 min ago")
    assert pusher.run() == {"sent": total(stacks)}
    assert server.stacks() == stacks and len(server.requests) == 38


@pytest.mark.parametrize("status", [408, 409, 429, 499, 500, 503])
def test_passing_failures_are_retried(server, pusher, stacks, status):
    server.script = [accept] * 3 + [respond(status, "not now")] * 6
    assert pusher.run() == {"sent": total(stacks)}
    assert server.stacks() == stacks and len(server.requests) == 36 + 6
    assert f"HTTP {status}: not now" in pusher.log


def test_retries_back_off_and_wait_as_long_as_the_server_asks(server, pusher):
    import_stacks(pusher.store, make_stacks(1))
    server.script = [respond(429, headers={"Retry-After": "1"}), respond(500), respond(500)]
    pusher.run()
    times = [request.time for request in server.requests]
    gaps = [later - earlier for earlier, later in zip(times, times[1:])]
    assert len(gaps) == 3 and gaps[0] >= 1 and gaps[1] >= 0.25 and gaps[2] >= 0.5


def test_refused_samples_are_counted_and_not_sent_again(server, pusher, stacks):
    refused = []

    def refuse(handler, request):
        refused.append(Profile(request.body).count)
        respond(400, "outside of ingestion window")(handler, request)

    server.script = [accept, refuse, accept, refuse]
    counts = pusher.run(status=1)
    assert counts == {"sent": total(stacks) - sum(refused), "refused": sum(refused)}
    assert server.count == counts["sent"] and "reject-older-than" in pusher.log

    assert pusher.run() == counts and len(server.requests) == 36
    status = stacklog("push", "--cursor", pusher.cursor, "--status", "--format", "prometheus")
    assert f'stacklog_push_samples_total{{outcome="refused"}} {sum(refused)}\n' in status.stdout


@pytest.mark.parametrize("answer, cause", [
    (respond(401), "HTTP 401"),
    (respond(403), "HTTP 403"),
    (respond(407), "the proxy wants credentials"),
    (respond(404), "no push API"),
    (respond(307, headers={"Location": "/elsewhere"}), "redirects are not followed"),
    (respond(200, headers={"Content-Type": "text/html"}, body=b"<p>Sign in"), "web page"),
])
def test_samples_are_held_while_something_needs_mending(server, pusher, stacks, answer, cause):
    server.usual = answer
    assert set(pusher.run(status=1)) == {"waiting"} and cause in pusher.log
    assert all("elsewhere" not in request.path for request in server.requests)

    server.usual = accept
    assert pusher.run() == {"sent": total(stacks)} and server.stacks() == stacks


CONNECT_STATUSES = {
    "canceled": 499, "unknown": 500, "deadline_exceeded": 504, "not_found": 404,
    "already_exists": 409, "permission_denied": 403, "resource_exhausted": 429,
    "failed_precondition": 400, "aborted": 409, "out_of_range": 400, "unimplemented": 501,
    "internal": 500, "unavailable": 503, "data_loss": 500, "unauthenticated": 401}


def test_only_an_answer_that_blames_the_data_drops_it(server, pusher):
    stacks = import_stacks(pusher.store, make_stacks(1))
    answers = {code: respond(status, "no", code=code) for code, status in CONNECT_STATUSES.items()}
    answers.update({status: respond(status, body=b"<h1>From a proxy</h1>")
                    for status in (*range(400, 432), 444, 451, 460, 463, 494, 497, 499, 505, 520)})
    answers["gateway"] = respond(400, body=b'{"message": "No API key found"}')
    answers["tenant"] = respond(400, "rpc error: code = InvalidArgument desc = no org id")
    for name, server.usual in answers.items():
        assert pusher.run("--retry-for", "1ms", status=1) == {"waiting": total(stacks)}, name

    server.usual = accept
    assert pusher.run() == {"sent": total(stacks)} and server.stacks() == stacks


def test_an_error_that_quotes_long_labels_is_still_read(server, pusher):
    stacks = import_stacks(pusher.store, make_stacks(1))
    server.usual = respond(400, f"labels '{'x' * 70000}' is outside of ingestion window")
    assert pusher.run(status=1) == {"refused": total(stacks)}
    assert "reject-older-than" in pusher.log


@pytest.mark.parametrize("answer, advice", [
    (respond(429, "Maximum active series limit exceeded (5000/5000)"), "max-global-series"),
    (respond(429, "push rate limit (4.0 MiB) exceeded while adding 1 MiB"), "burst-size-mb"),
    (respond(429, "read: exceeded 9 byte http.MaxBytesReader limit"), "body-limit-mb"),
    (respond(429, "message size 382 is larger than configured max 104"), "body-limit-mb"),
    (respond(413), "limit on a request's size"),
])
def test_a_limit_says_what_to_change_and_lets_the_other_requests_by(server, pusher, answer, advice):
    stacks = import_stacks(pusher.store, make_stacks(12))
    limited = total({stack: count for stack, count in stacks.items() if stack[0] == "program3"})

    def limit_one_service(handler, request):
        is_limited = Profile(request.body).labels["service_name"] == "program3"
        (answer if is_limited else accept)(handler, request)

    server.usual = limit_one_service
    pusher.start("--follow")
    wait_for(lambda: pusher.counts() == {"sent": total(stacks) - limited, "waiting": limited},
             "the other services", timeout=20)
    assert advice in pusher.log

    server.usual = accept
    wait_for(lambda: pusher.counts() == {"sent": total(stacks)}, "the limited service")
    assert server.stacks() == stacks


def test_samples_that_the_server_would_hide_are_skipped_with_a_note(server, pusher):
    import_stacks(pusher.store, {("app", "old"): 5}, "--at", "25h ago")
    shown = import_stacks(pusher.store, {("app", "recent"): 4}, "--at", "23h ago")
    assert pusher.run() == {"sent": 4, "skipped": 5} and server.stacks() == shown
    assert "skipped 5 samples over 24 hours old" in pusher.log and "--max-age" in pusher.log


@pytest.mark.parametrize("flags", [[], ["--follow"]])
def test_sending_what_the_server_will_hide_is_said(server, pusher, flags):
    for hours, count in ((50, 2), (25, 5), (23, 4)):
        import_stacks(pusher.store, {("app", "work"): count}, "--at", f"{hours}h ago")
    process = pusher.start("--max-age", "14d", *flags)
    wait_for(lambda: pusher.counts() == {"sent": 11}, "the samples")
    if flags:
        wait_for(lambda: "may hide" in pusher.log, "a note before the end", timeout=10)
        process.terminate()
    assert process.wait(30) == 0
    assert sum(map(int, re.findall(r"sent (\d+) samples over 24 hours late", pusher.log))) == 7


@pytest.mark.parametrize("is_dated", [True, False], ids=["aged", "from-0.1.0"])
def test_an_outbox_is_sent_however_long_it_waited(server, pusher, is_dated):
    import_stacks(pusher.store, {("app", "work"): 3})
    server.script = [respond(401)]
    pusher.run(status=1)
    cursor = json.loads(pusher.cursor.read_text())
    (entry,) = cursor["waiting"]
    time_ms = entry.pop("time_ms")
    if is_dated:
        entry["time_ms"] = time_ms - 25 * 3600 * 1000
    pusher.cursor.write_text(json.dumps(cursor))
    assert pusher.run() == {"sent": 3}
    assert ("sent 3 samples over 24 hours late" in pusher.log) == is_dated


def test_format_names_the_server_and_the_form_of_the_counts(server, pusher, tmp_path):
    stacks = import_stacks(pusher.store, make_stacks(1))
    for formats in (["--format=prometheus"], ["--format=prometheus", "--format=pyroscope"]):
        result = pusher.store.run("push", "--url", server.url, *formats,
                                  env={"STATE_DIRECTORY": str(tmp_path), "no_proxy": "*"})
        assert f'{{outcome="sent"}} {total(stacks)}\n' in result.stdout
    assert server.stacks() == stacks and len(server.requests) == 1
    assert "pyroscope for Grafana Pyroscope" in " ".join(stacklog("push", "--help").stdout.split())


def test_a_request_that_hangs_is_sent_again_unchanged(server, pusher, stacks):
    server.script = [hang, store_then_hang]
    assert pusher.run("--timeout", "700ms") == {"sent": total(stacks)}
    assert server.stacks() == stacks and "timed out" in pusher.log


def test_an_outage_is_waited_out(idle_server, pusher, stacks):
    assert set(pusher.run("--retry-for", "300ms", status=1)) == {"waiting"}

    process = pusher.start("--follow")
    wait_for(lambda: "trying again" in pusher.log, "a failed attempt")
    idle_server.start()
    wait_for(lambda: pusher.counts() == {"sent": total(stacks)}, "the backlog")
    process.terminate()
    assert process.wait(30) == 0
    assert idle_server.stacks() == stacks and len(idle_server.requests) == 36


def test_kills_at_random_moments_lose_and_repeat_nothing(server, pusher):
    stacks = make_stacks(0)
    for seed in range(12):
        stacks += import_stacks(pusher.store, make_stacks(20, seed), "--at", f"{30 - seed} min ago")
    moments = random.Random(1)

    # The first kill comes when the server has a profile that it has not acknowledged.
    server.script = [store_then_hang]
    for kill in range(20):
        seen = len(server.requests) + moments.randint(1, 8)
        # What is in the outbox must stay as it is, whatever the next pusher is told.
        process = pusher.start("--label", f"attempt={kill}")
        while len(server.requests) < seen and process.poll() is None:
            time.sleep(0.0005)
        time.sleep(moments.uniform(0, 0.01))
        process.kill()
        process.wait()

    assert pusher.run() == {"sent": total(stacks)}
    assert server.stacks() == stacks and len(server.requests) > len(server.stored)


@pytest.mark.parametrize("answer", [hang, respond(429, headers={"Retry-After": "3000"})])
def test_sigterm_ends_a_long_wait(server, pusher, stacks, answer):
    server.usual = answer
    process = pusher.start("--follow", "--timeout", "1h")
    wait_for(lambda: server.requests, "a request")
    assert "another push" in pusher.store.run(
        "push", "--url", server.url, "--cursor", pusher.cursor, status=1).stderr
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 0 and set(pusher.counts()) == {"waiting"}


def test_tls_is_verified(idle_server, pusher, stacks, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    run(require("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
        "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
        "-out", certificate, "-keyout", key)
    server = idle_server.start(certificate, key)

    pusher.run(status=1)
    assert "certificate" in pusher.log
    pusher.run("--ca-file", certificate, "--url", server.url.replace("127.0.0.1", "localhost"),
               status=1)
    assert "subject name" in pusher.log and not server.requests

    pusher.run("--ca-file", certificate)
    assert server.stacks() == stacks


@pytest.mark.parametrize("content, header", [
    (f"1234:{SECRET}\n", "Basic " + base64.b64encode(f"1234:{SECRET}".encode()).decode()),
    (f"\ufeff# For the fleet\r\n\r\nBearer {SECRET} \r\n", f"Bearer {SECRET}"),
    (SECRET, f"Bearer {SECRET}"),
], ids=["basic", "bearer", "bare"])
def test_credentials_reach_the_server_and_nowhere_else(server, pusher, tmp_path, content, header):
    import_stacks(pusher.store, make_stacks(1))
    file = tmp_path / "credentials"
    file.write_text("Bearer expired\n")

    def check(handler, request):
        if request.headers["Authorization"] != header:
            respond(401)(handler, request)
        else:
            respond(400, f"you sent {header}")(handler, request)

    server.usual = check
    process = pusher.start("--follow", "--credentials-file", file, "--tenant", "team-a")
    wait_for(lambda: "HTTP 401" in pusher.log, "the old token to fail")
    file.write_bytes(content.encode())
    wait_for(lambda: "refused" in pusher.counts(), "the new credentials to be used")

    assert server.requests[-1].headers["X-Scope-OrgID"] == "team-a"
    for path in (f"/proc/{process.pid}/cmdline", pusher.cursor, pusher.log_path):
        text = Path(path).read_text(errors="replace")
        assert text and SECRET not in text and header.split()[1] not in text


def test_a_bad_credentials_file_is_not_quoted(server, pusher, stacks, tmp_path):
    (tmp_path / "credentials").write_text(f"user\n{SECRET}\n")
    pusher.run("--credentials-file", tmp_path / "credentials", status=1)
    assert "must hold one line" in pusher.log and SECRET not in pusher.log and not server.requests


@pytest.mark.parametrize("arguments, cause", [
    ([], "give --url"),
    (["--url", f"http://user:{SECRET}@HERE"], "--credentials-file"),
    (["--url", f"http://{SECRET}@HERE"], "--credentials-file"),
    (["--url", f"http://HERE/?token={SECRET}"], "without a query"),
    (["--url", f"ftp://user:{SECRET}@HERE"], "http:// or https://"),
    (["--url", "HERE"], "http:// or https://"),
    (["--url", "http://HERE", "--tenant", "a\r\nb: c"], "--tenant"),
    (["--url", "http://HERE", "--label", "host=x"], "set from each sample"),
    (["--url", "http://HERE", "--label", "a.b=1", "--label", "a-b=2"], "given twice"),
    (["--url", "http://HERE", "--interval", "0"], "too short"),
    (["--url", "http://HERE", "--format", "pprof"], "give --format pyroscope|"),
])
def test_wrong_usage_is_refused(server, arguments, cause):
    here = server.url.removeprefix("http://")
    result = stacklog("push", *(word.replace("HERE", here) for word in arguments), status=2)
    assert cause in result.stderr and SECRET not in result.stderr and not server.requests


def test_read_access_to_the_store_is_enough(server):
    require_root()
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        store, home = Store(top / "store"), top / "home"
        stacks = import_stacks(store, make_stacks(3))
        program = shutil.copy(STACKLOG, top)
        home.mkdir()
        os.chown(home, 65534, 65534)
        run("chmod", "-R", "a+rX", top)
        run(program, "push", "--store", store, "--url", server.url, user=65534, group=65534,
            extra_groups=[],
            env={"HOME": str(home), "XDG_STATE_HOME": "", "STATE_DIRECTORY": "", "no_proxy": "*"})
        assert server.stacks() == stacks
        assert len(list(home.glob(".local/state/stacklog/push-*.json"))) == 1


def test_each_destination_has_its_own_default_cursor(server, pusher, stacks, tmp_path):
    def requests_of(*arguments):
        before = len(server.requests)
        pusher.store.run("push", *arguments,
                         env={"STATE_DIRECTORY": str(tmp_path / "state"), "no_proxy": "*"})
        return len(server.requests) - before

    assert requests_of("--url", server.url) == 36
    assert requests_of("--url", server.url + "/") == 0
    assert requests_of("--url", server.url, "--tenant", "other") == 36
    assert requests_of("--url", server.url + "/prefix") == 36
    assert server.requests[-1].path == "/prefix/push.v1.PusherService/Push"
    assert server.stacks() == stacks


def test_a_damaged_cursor_is_named_and_left_alone(server, pusher, stacks):
    pusher.cursor.write_text('{"version": 1')
    result = pusher.store.run("push", "--url", server.url, "--cursor", pusher.cursor, status=1)
    assert f"{pusher.cursor} is not a cursor" in result.stderr
    assert pusher.cursor.read_text() == '{"version": 1' and not server.requests


def test_a_lost_outbox_is_counted(server, pusher, stacks):
    server.usual = respond(401)
    waiting = pusher.run(status=1)["waiting"]
    os.remove(f"{pusher.cursor}.outbox")
    server.usual = accept
    assert pusher.run() == {"sent": total(stacks) - waiting, "removed": waiting}


def test_what_retention_removes_first_is_counted(server, pusher):
    first = import_stacks(pusher.store, make_stacks(2, 1), "--at", "9 min ago")
    pusher.run()
    gone = import_stacks(pusher.store, make_stacks(2, 2), "--at", "8 min ago")
    gone += import_stacks(pusher.store, make_stacks(2, 3), "--at", "7 min ago")
    expired = list(pusher.store.path.glob("*.segment"))
    last = import_stacks(pusher.store, make_stacks(2, 4), "--at", "6 min ago")
    for segment in expired:
        segment.unlink()

    counts = {"sent": total(first + last), "removed": total(gone)}
    assert pusher.run() == counts and f"{total(gone)} samples" in pusher.log
    assert pusher.run() == counts and server.stacks() == first + last


def test_a_store_made_anew_is_sent_from_its_start(server, pusher, stacks):
    pusher.run()
    shutil.rmtree(pusher.store)
    stacks += import_stacks(pusher.store, make_stacks(3, 7))
    assert pusher.run() == {"sent": total(stacks)} and server.stacks() == stacks


def test_follow_keeps_up_with_a_live_recording(server, pusher, background):
    require_root()
    end = pusher.cursor.with_name("end")
    recorder = background(STACKLOG, "record", "--store", pusher.store, "-F", 199, "--host", "live",
                          "--", "sh", "-c", 'while [ ! -e "$0" ]; do :; done', end)
    wait_for(lambda: list(pusher.store.path.glob("*")), "the store")
    process = pusher.start("--follow", "--interval", "1s")
    wait_for(lambda: server.stored, "samples of the running recording")
    assert recorder.poll() is None
    end.touch()
    assert recorder.wait(60) == 0

    recorded = folded_stacks(pusher.store)
    wait_for(lambda: pusher.counts() == {"sent": total(recorded)}, "the rest")
    process.terminate()
    assert process.wait(30) == 0
    assert server.stacks() == recorded and len(server.requests) == len(server.stored)
    assert {sample.labels["host"] for sample in server.samples} == {"live"}
