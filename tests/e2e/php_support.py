"""What the tests of PHP share: its builds, its frames, and PHP-FPM."""

import contextlib
import os
import re
import signal
import socket
import struct

import pytest

import support

SCRIPTS = support.WORKLOADS / "php"
DEBIAN = "debian"
NEWEST = "8.5"
OLDER = [pytest.param(version, marks=pytest.mark.matrix) for version in ("8.1", "8.3", "8.4")]
VERSIONS = [DEBIAN, NEWEST, *OLDER]
JIT_CODE = "[unnamed in JIT code]_[j]"


def interpreter(version):
    """STACKLOG_PHP_8_3 and the like name a build that the channel lacks, such as one for ZTS."""
    if version == DEBIAN:
        return support.require("php8.2")
    variable = "STACKLOG_PHP_" + version.replace(".", "_")
    if version == "ZTS" and variable not in os.environ:
        pytest.skip(f"{variable} does not name a thread-safe PHP")
    return os.environ.get(variable) or support.conda_environment(f"php={version}") / "bin/php"


def jit_flags(php, mode):
    has_opcache = "OPcache" in support.run(php, "-m").stdout
    settings = ["opcache.enable_cli=1", f"opcache.jit={mode}", "opcache.jit_buffer_size=16M",
                "opcache.file_update_protection=0"]
    return [f"-d{setting}" for setting in settings + ["zend_extension=opcache"] * (not has_opcache)]


def is_script(frame):
    return re.search(r" \(.*\.php.*\)$", frame)


def script_frames(stack):
    return [frame for frame in stack.frames if is_script(frame)]


def functions(stack):
    """Those written in PHP, without their files."""
    return [frame.split(" (")[0] for frame in script_frames(stack)]


def is_in_order(stack):
    """Only the evaluator calls a script's function. Its cold part is known by its own callers."""
    return all(is_script(caller) or caller in ("execute_ex", JIT_CODE) or
               before in ("zend_execute", "zend_call_function", "zend_generator_resume")
               for before, caller, callee in zip(stack.frames, stack.frames[1:], stack.frames[2:])
               if is_script(callee))


def fastcgi(path, script, **parameters):
    """Sends one request to the Unix socket, and returns the response with its headers."""
    def record(kind, body=b""):
        return struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body

    begin, finish, parameter, stdin, stdout = 1, 3, 4, 5, 6
    parameters = {"SCRIPT_FILENAME": script, "REQUEST_METHOD": "GET", **parameters}
    pairs = [(name.encode(), str(value).encode()) for name, value in parameters.items()]
    encoded = b"".join(struct.pack(">II", len(name) | 1 << 31, len(value) | 1 << 31) + name + value
                       for name, value in pairs)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(support.TIMEOUT)
        connection.connect(str(path))
        connection.sendall(record(begin, struct.pack(">H6x", 1)) + record(parameter, encoded) +
                           record(parameter) + record(stdin))
        response, kind = b"", None
        with connection.makefile("rb") as stream:
            while kind != finish:
                kind, size, padding = struct.unpack(">xBxxHBx", stream.read(8))
                response += stream.read(size + padding)[:size] * (kind == stdout)
        return response.decode()


@contextlib.contextmanager
def recorded_fpm(directory, *settings, workers=1, requests_each=0, frequency=499):
    """Yields the socket of Debian's PHP-FPM, and the store that has its samples afterwards."""
    support.require_root()
    address, pid, store = directory / "socket", directory / "pid", directory / "store"
    (directory / "fpm.conf").write_text(
        f"[global]\npid = {pid}\nerror_log = {directory}/fpm.log\n"
        f"[pool]\nlisten = {address}\npm = static\npm.max_children = {workers}\n"
        f"pm.max_requests = {requests_each}\n")
    with support.Background() as processes:
        recorder = processes.start(
            support.STACKLOG, "record", "--store", store, "-F", frequency, "--",
            support.require("php-fpm8.2"), "--nodaemonize", "--allow-to-run-as-root",
            "--fpm-config", directory / "fpm.conf", *(f"-d{setting}" for setting in settings))
        support.wait_for(lambda: pid.exists() and pid.read_text(), "PHP-FPM to start")
        master = int(pid.read_text())
        try:
            yield address, support.Store(store)
        finally:
            os.kill(master, signal.SIGTERM)
            status = recorder.wait(support.TIMEOUT)
        assert status == 0
