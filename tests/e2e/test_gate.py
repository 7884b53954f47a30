"""tools/run-tests, on small suites of its own: which skips pass, and which fail."""

import shutil

import pytest

from support import ROOT, require, require_root, run

ALLOWED = """# A comment, and line ends as Windows writes them.\r
\r
tests/test_some.py::test_listed*   no moon\r
tests/test_some.py::test_each[1]   no moon\r
tests/test_listed_module.py::      no moon\r
tests/unit/test_sky.c::listed      no moon\r
"""

SOME_TESTS = """
import pytest
def test_passes(): pass
def test_listed(): pytest.skip("no moon")
def test_listed_for_another_reason(): pytest.skip("no moon, and no sun")
def test_other(): pytest.skip("no moon")
@pytest.mark.parametrize("number", [1, 2])
def test_each(number): pytest.skip("no moon")
@pytest.mark.xfail(reason="known")
def test_expected_to_fail(): assert False
"""

SKIPPED_MODULE = 'import pytest\npytest.skip("no moon", allow_module_level=True)\n'

UNIT_TESTS = """
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
static void listed(void **state) { if (*state) { print_message("%s", (char *)*state); skip(); } }
int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test_prestate(listed, REASON),
                                        cmocka_unit_test(listed) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tests/e2e").mkdir(parents=True)
    (tmp_path / "tools").symlink_to(ROOT / "tools")
    (tmp_path / "tests/allowed-skips.txt").write_text(ALLOWED)
    (tmp_path / "pytest.ini").write_text(
        f"[pytest]\ntestpaths = tests\npythonpath = '{ROOT}/tests/e2e' '{ROOT}/tools/vm'\n")
    return tmp_path


def run_tests(tree, *arguments, status, **variables):
    """Returns the closing line, and the skips that were not allowed as {test: reason}."""
    output = run(ROOT / "tools/run-tests", *arguments, cwd=tree, status=status,
                 env={"PYTEST_ADDOPTS": "", **variables}).stdout
    lines = output.partition("does not allow it:\n")[2].splitlines()
    return output.splitlines()[-1], dict(
        line.split(maxsplit=1) for line in lines if line.startswith("  tests/"))


def test_a_skip_passes_only_for_its_test_and_its_reason(tree):
    require_root()
    (tree / "tests/test_some.py").write_text(SOME_TESTS)
    for name in ("listed", "other"):
        (tree / f"tests/test_{name}_module.py").write_text(SKIPPED_MODULE)
    assert run_tests(tree, "--pytest", "build", status=1) == ("1 passed, 5 failed, 3 skipped", {
        "tests/test_other_module.py::": "no moon",
        "tests/test_some.py::test_listed_for_another_reason": "no moon, and no sun",
        "tests/test_some.py::test_other": "no moon",
        "tests/test_some.py::test_each[2]": "no moon",
        "tests/test_some.py::test_expected_to_fail": "known"})


@pytest.mark.parametrize("reason, flags, status, closing", [
    (r"looking\nno moon\n", [], 0, "1 passed, 0 failed, 1 skipped"),
    (r"no sun\n", [], 1, "1 passed, 1 failed, 0 skipped"),
    ("", [], 1, "1 passed, 1 failed, 0 skipped"),
    (r"no sun\n", ["--allow-any-skip"], 0, "1 passed, 0 failed, 1 skipped"),
])
def test_unit_tests_pass_the_same_gate(tree, reason, flags, status, closing):
    run(require("gcc"), "-xc", "-", f'-DREASON="{reason}"', "-o", tree / "test_sky", "-lcmocka",
        input=UNIT_TESTS)
    line, unlisted = run_tests(tree, "--unit", tree / "test_sky", *flags, status=status)
    assert line == closing
    assert list(unlisted) == ([] if "moon" in reason else ["tests/unit/test_sky.c::listed"])


def test_the_real_list_allows_no_micromamba_but_neither_a_broken_one_nor_no_kernel(tree):
    require_root()
    for name in ("allowed-skips.txt", "conftest.py"):
        shutil.copy(ROOT / "tests" / name, tree / "tests")
    (tree / "broken").mkdir()
    for name in ("micromamba", "apt-cache"):
        (tree / "broken" / name).symlink_to(require("false"))
    (tree / "tests/e2e/test_python.py").write_text(f"""
import support
def test_absent(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *arguments, **options: None)
    support.conda_environment("python")
def test_broken(monkeypatch):
    monkeypatch.setenv("PATH", "{tree}/broken")
    support.conda_environment("python")
def test_no_kernel(monkeypatch, vm):
    monkeypatch.setenv("PATH", "{tree}/broken")
    vm("6.1", "true")
""")
    line, unlisted = run_tests(tree, "--pytest", "build", status=1, XDG_CACHE_HOME=str(tree))
    assert line == "0 passed, 2 failed, 1 skipped"
    assert {test.partition("::")[2] for test in unlisted} == {"test_broken", "test_no_kernel"}


def test_every_listed_file_exists():
    lines = (ROOT / "tests/allowed-skips.txt").read_text().splitlines()
    files = {line.partition("::")[0] for line in lines if line and not line.startswith("#")}
    assert files and not [file for file in files if not list(ROOT.glob(file))]
