"""`stacklog jitmap` prints any runtime's file as a perf map."""

import struct

import pytest
from support import STACKLOG, WORKLOADS, require, run, stacklog


def jitdump(order):
    def record(kind, body):
        return struct.pack(f"{order}IIQ", kind, 16 + len(body), 1) + body

    return (struct.pack(f"{order}6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 0, 0)
            + record(0, struct.pack(f"{order}II4Q", 7, 7, 0, 0xA000, 2, 0) + b"f\n\x1b\0..")
            + record(1, struct.pack(f"{order}II5Q", 7, 7, 0, 0xA000, 0xB000, 2, 0)))


@pytest.fixture
def jitmap(tmp_path):
    def on_bytes(content, **options):
        (tmp_path / "input").write_bytes(content)
        return stacklog("jitmap", tmp_path / "input", **options)
    return on_bytes


@pytest.mark.parametrize("order", "<>")
def test_a_move_is_listed_under_its_name_which_stays_text(jitmap, order):
    result = jitmap(jitdump(order))
    assert result.stdout == "a000 2 f\\x0a\\x1b\nb000 2 f\\x0a\\x1b\n"
    assert result.stderr == ""


@pytest.mark.parametrize("cut, entries", [(0, 0), (2, 0), (39, 0), (101, 0), (103, 1), (-1, 1)])
def test_a_cut_file_succeeds_with_one_note(jitmap, cut, entries):
    result = jitmap(jitdump("<")[:cut])
    assert len(result.stdout.splitlines()) == entries
    assert len(result.stderr.splitlines()) == 1


def test_damage_is_an_error_that_names_its_place(jitmap):
    result = jitmap(jitdump("<") + bytes(16), status=1)
    assert len(result.stdout.splitlines()) == 2
    assert "damaged at byte 166" in result.stderr


def test_a_perf_map_is_tidied_and_keeps_its_order():
    result = stacklog("jitmap", "-", input="title\r\n\r\n0x00B0 0x1F int A.b()\ra0 1 c\r\n")
    assert result.stdout == "b0 1f int A.b()\na0 1 c\n"
    assert "line 1" in result.stderr


@pytest.mark.parametrize("content", [b"main;work 12\n", STACKLOG.read_bytes()[:4096], b"{}"],
                         ids=["folded", "program", "json"])
def test_a_file_of_another_kind_is_refused(jitmap, content):
    result = jitmap(content, status=1)
    assert "is not a jitdump, a perf map or a PyPy JIT log" in result.stderr
    assert result.stdout == ""


def test_a_missing_file_and_a_missing_argument(tmp_path):
    assert "No such file" in stacklog("jitmap", tmp_path / "none", status=1).stderr
    assert "name the file" in stacklog("jitmap", status=2).stderr


def test_a_real_jitdump(tmp_path):
    run(require("node"), "--perf-prof", WORKLOADS / "jit_spin.js", 0.05, cwd=tmp_path)
    result = stacklog("jitmap", next(tmp_path.glob("jit-*.dump")))
    assert "hotLoop" in result.stdout
    assert result.stderr == ""
