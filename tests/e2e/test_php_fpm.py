"""PHP-FPM's workers, which free all that a request compiled, and a real application on them."""

import collections
import functools
import http.client
import json
import os
import re
import shutil
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

import support
from php_support import (DEBIAN, SCRIPTS, fastcgi, functions, interpreter, is_in_order,
                         is_script, recorded_fpm, script_frames)
from test_export import GO

# Names of one length, so that each request has the addresses of the last. The internal function at
# the end of a stack tells which request it really is of.
TWINS = {"amber": "md5", "beryl": "sha1"}


@pytest.mark.parametrize("varied", ["function", "class", "file"])
def test_a_request_never_has_the_names_of_the_last(tmp_path, varied):
    def names(twin):
        return {part: twin if part == varied else "fixed" for part in ("function", "class", "file")}

    with recorded_fpm(tmp_path, "opcache.enable=0", frequency=999) as (address, store):
        for twin in [*TWINS] * 20:
            script = tmp_path / "{file}.php".format(**names(twin))
            script.write_text("""<?php class {class} {{ static function {function}($hash) {{
                for ($text = str_repeat('x', 9999), $n = 0; $n < 800; $n++) $hash($text); }} }}
                {class}::{function}($_SERVER['HASH']); echo 'done';""".format(**names(twin)))
            assert fastcgi(address, script, HASH=TWINS[twin]).endswith("done")
    stacks = store.folded()
    for twin, internal in TWINS.items():
        hashing = stacks.holding(internal)
        assert hashing.samples > 30
        assert {script_frames(stack)[-1] for stack in hashing} == {
            "{class}::{function} ({file}.php)".format(**names(twin))}


def test_each_forked_worker_has_its_own_names(tmp_path):
    """A worker ends after one request, and opcache shares what each has compiled."""
    pids = {}
    with recorded_fpm(tmp_path, "opcache.file_update_protection=0", workers=2,
                      requests_each=1) as (address, store):
        for name in ("warm_up", "first", "second", "third"):
            (tmp_path / f"{name}.php").write_text(
                f"<?php require '{SCRIPTS}/clock.php'; function {name}() {{ spin(); }}"
                f"repeat(0.2, '{name}'); echo getmypid();")
            pids[name] = fastcgi(address, tmp_path / f"{name}.php").split()[-1]
    assert len(set(pids.values())) == len(pids)
    for name in ("first", "second", "third"):
        busy = store.folded("--pid", pids[name]).holding("spin (clock.php)")
        assert busy.samples > 50 and busy.whole_share() >= 0.99
        assert {tuple(functions(stack)) for stack in busy} == {("{main}", "repeat", name, "spin")}


WIKI = Path("/usr/share/dokuwiki")
PAGES = ["id=wiki:syntax&purge=1", "id=wiki:dokuwiki&purge=1", "id=wiki:welcome", "do=index",
         "id=wiki:syntax&do=edit", "do=search&q=wiki"]
ROUNDS = 60


def make_wiki(directory):
    """Returns the settings for a private copy of Debian's DokuWiki that opens no connection."""
    if not WIKI.exists():
        pytest.skip("dokuwiki is not installed")
    data = shutil.copytree("/var/lib/dokuwiki/data", directory / "data")
    syntax = data / "pages/wiki/syntax.txt"
    syntax.write_text(re.sub(r"\{\{rss>.*", "", syntax.read_text()))
    (directory / "local.php").write_text(
        f"<?php $conf['savedir'] = '{data}';"
        "$conf['useacl'] = $conf['updatecheck'] = $conf['dnslookups'] = 0;")
    (directory / "prepend.php").write_text(
        f"<?php define('DOKU_CONF', '{directory}/');"
        f"if (getenv('BACKTRACES')) require '{SCRIPTS}/backtraces.php';")
    return [f"auto_prepend_file={directory}/prepend.php", f"session.save_path={directory}",
            "allow_url_fopen=0",
            "disable_functions=fsockopen,stream_socket_client,gethostbyaddr,gethostbyname"]


@pytest.fixture(scope="module", params=["off", "tracing"])
def wiki(request, tmp_path_factory):
    """The store, and the flags that leave out its first second."""
    directory = tmp_path_factory.mktemp("wiki")
    settings = [*make_wiki(directory), f"opcache.jit={request.param}",
                "opcache.jit_buffer_size=64M"]
    with recorded_fpm(directory, *settings, workers=2, frequency=999) as (address, store):
        since = time.time() + 1
        for query in PAGES * ROUNDS:
            assert "</html>" in fastcgi(
                address, WIKI / "doku.php", QUERY_STRING=query, SCRIPT_NAME="/doku.php",
                REQUEST_URI=f"/doku.php?{query}", HTTP_HOST="localhost", REMOTE_ADDR="127.0.0.1")
    return store, ("--since", f"@{since:.3f}")


@pytest.mark.matrix
def test_a_real_application_is_whole_and_named(wiki):
    store, window = wiki
    stacks = store.folded(*window)
    frames = collections.Counter()
    for stack in stacks:
        for frame in stack.frames:
            frames["named"] += stack.count * bool(is_script(frame))
            frames["unnamed"] += stack.count * bool(re.search(r"unnamed.*php|\[php\]", frame, re.I))
    evaluating = stacks.holding("execute_ex")
    print(f"\n{stacks.samples} samples, {stacks.whole_share():.2%} whole, script frames {frames},",
          f"{evaluating.share(script_frames):.2%} of those in execute_ex have some")
    # While the JIT compiles, the code that called it is not executable, and the walk ends there.
    compiling = stacks.holding("[truncated]").where(
        lambda stack: any("opcache.so" in frame for frame in stack.frames))
    assert stacks.samples > 1000
    assert stacks.whole_share() + compiling.samples / stacks.samples >= 0.99
    assert frames["unnamed"] <= 0.01 * frames["named"]
    assert evaluating.share(script_frames) >= 0.99


@functools.cache
def source_lines(path):
    return Path(path).read_text(errors="replace").lower().split("\n")


INDIRECT = re.compile(r"\$\w+\s*\(|new\s+(\$|self|static)|call_user_func|\]\s*\(|\}\s*\(")


def judge(path, line, callee):
    """Says why that line of source can lead to the function, or gives None if it cannot."""
    statement = source_lines(path)[line - 1]
    name = re.split(r"::|\\", callee.lower())[-1]
    if name == "{main}":
        return "named" if re.search("include|require", statement) else None
    if re.search(rf"\b{re.escape(name)}\b", statement) or (
            name == "__construct" and re.search(r"\bnew\s+[\\\w]", statement)):
        return "named"
    if INDIRECT.search(statement):
        return "indirect"
    return None


def calls_with_lines(store, window, tmp_path):
    """Counts each direct call from a script's function, as (file, line, callee)."""
    store.run("export", "--format", "pprof", "-o", tmp_path / "profile", *window)
    traces = support.run(support.require(GO), "tool", "pprof", "-traces", "-lines",
                         "-symbolize=none", "-sample_index=0", tmp_path / "profile").stdout
    calls = collections.Counter()
    for trace in re.split(r"-+\+-+\n", traces)[1:-1]:
        count, frames = re.search(r"^ +(\d+)   (.*)", trace, re.M | re.S).groups()
        frames = [frame.strip() for frame in frames.splitlines()]
        for callee, caller in zip(frames, frames[1:]):
            place = re.search(r"\.php\) (/\S+):(\d+)$", caller)
            # A truncated stack lacks the native frames between a class's first use and its loader.
            has_gap = "[truncated]" in trace and re.search("loadClass|load_autoload", callee)
            if place and ".php) " in callee and not has_gap:
                calls[place[1], int(place[2]), callee.split(" (")[0]] += int(count)
    return calls


@pytest.mark.matrix
def test_no_stack_of_a_real_application_is_impossible(wiki, tmp_path):
    """Each call must be on its caller's line, and each stack begin where a request does."""
    store, window = wiki
    verdicts, impossible = collections.Counter(), []
    for call, count in calls_with_lines(store, window, tmp_path).items():
        verdicts[judge(*call)] += count
        impossible += [call] * (not judge(*call))
    print(f"\ncalls between script frames: {dict(verdicts)}")
    assert not impossible and verdicts["named"] > 10000
    whole = store.folded(*window).holding("_start").where(script_frames)
    assert all(map(is_in_order, whole))
    assert all("php_request_shutdown" in stack.frames or script_frames(stack)[0] in (
        "{main} (doku.php)", "{main} (prepend.php)") for stack in whole)


def backtraces(background, directory):
    """The same requests, to PHP's own web server: the build for FPM cannot handle a signal."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with open(directory / "server.log", "w") as log:
        server = background(interpreter(DEBIAN), *(f"-d{each}" for each in make_wiki(directory)),
                            "-S", f"127.0.0.1:{port}", "-t", WIKI, stderr=log,
                            env={**os.environ, "BACKTRACES": str(directory / "backtraces")})
    support.wait_for(lambda: "started" in (directory / "server.log").read_text(), "the server")
    done = threading.Event()

    def interrupt():
        while not done.wait(0.002):
            if ") R " in Path(f"/proc/{server.pid}/stat").read_text():
                server.send_signal(signal.SIGURG)

    timer = threading.Thread(target=interrupt)
    timer.start()
    try:
        for query in PAGES * ROUNDS:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=support.TIMEOUT)
            connection.request("GET", f"/doku.php?{query}")
            assert b"</html>" in connection.getresponse().read()
    finally:
        done.set()
        timer.join()
    return [json.loads(line) for line in (directory / "backtraces").read_text().splitlines()]


@pytest.mark.matrix
@pytest.mark.parametrize("wiki", ["off"], indirect=True)
def test_the_hottest_functions_of_a_real_application_are_phps_own(wiki, background, tmp_path):
    """PHP takes a signal only at a jump or after a call, so its self shares are the rougher."""
    store, window = wiki
    internal = support.run(interpreter(DEBIAN), "-r",
                           "echo implode(' ', get_defined_functions()['internal']);").stdout.split()
    files = dict.fromkeys(["include", "include_once", "require", "require_once"], "{main}")
    traces = [["{main}", *(files.get(name, name) for name in trace if name not in internal)]
              for trace in backtraces(background, tmp_path)]
    samples = [functions(stack) for stack in store.folded(*window).where(script_frames)
               for _ in range(stack.count)]
    print(f"\n{len(samples)} samples, and {len(traces)} backtraces")
    for pick, least in [(set, 9), (lambda names: names[-1:], 7)]:
        ours, theirs = (collections.Counter(name for names in stacks for name in pick(names))
                        for stacks in (samples, traces))
        for name, count in ours.most_common(10):
            print(f"{count / len(samples):6.1%} {theirs[name] / len(traces):6.1%}  {name}")
        shared = dict(ours.most_common(10)).keys() & dict(theirs.most_common(12)).keys()
        print(f"{len(shared)} of these are among PHP's first 12")
        assert len(shared) >= least
