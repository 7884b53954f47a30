"""The layouts of TAU and OProfile, on the real programs that they are for."""

import re
from pathlib import Path

import pytest

from report_text import parse_tau
from support import WORKLOADS, record, require, run

PYTHON = "/usr/bin/python3"
RANKS = [f"NODE {rank};CONTEXT 0;THREAD 0" for rank in range(4)]
RELAX = "relax_grid (uneven_ranks.py)"


@pytest.fixture(scope="module")
def mpi_report(tmp_path_factory):
    if run(PYTHON, "-c", "import mpi4py", status=None).returncode:
        pytest.skip("python3-mpi4py is not installed")
    directory = tmp_path_factory.mktemp("mpi")
    store = record(
        directory / "store",
        require("unshare"), "--net",
        "sh", "-c", f'{require("ip")} link set lo up && exec "$@"', "sh",
        require("mpirun.openmpi"), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
        "--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "plm", "isolated",
        "-n", 4, PYTHON, WORKLOADS / "uneven_ranks.py",
        flags=("--label-env", "OMPI_COMM_WORLD_RANK"))
    return store.run("report", "--format", "tau").stdout


def exclusive_ms(block):
    return sum(exclusive for _, exclusive, _ in block.values())


def test_the_slow_rank_stands_out(mpi_report):
    blocks = parse_tau(mpi_report)
    assert [title for title in blocks if title.endswith("THREAD 0")] == RANKS
    *others, slow = sorted(RANKS, key=lambda title: exclusive_ms(blocks[title]))
    assert slow == RANKS[2]
    assert exclusive_ms(blocks[slow]) > 1.5 * exclusive_ms(blocks[others[-1]])
    ratios = re.findall(r"^# +(\d) +[\d.]+ +([\d.]+)x", mpi_report, re.M)
    assert [node for node, ratio in ratios if float(ratio) > 1.2] == ["2"]


def test_each_rank_has_its_python_functions(mpi_report):
    blocks = parse_tau(mpi_report)
    for title, seconds in zip(RANKS, [0.4, 0.4, 1.2, 0.4]):
        _, _, inclusive_ms = blocks[title][RELAX]
        assert inclusive_ms == pytest.approx(1000 * seconds, rel=0.3), title
        assert "relax_grid.<locals>.<genexpr> (uneven_ranks.py)" in blocks[title]


def test_the_total_and_the_mean_follow_from_the_nodes(mpi_report):
    *threads, total, mean = parse_tau(mpi_report).values()
    summed = sum(thread[RELAX][2] for thread in threads if RELAX in thread)
    assert total[RELAX][2] == pytest.approx(summed, abs=1)
    assert mean[RELAX][2] == pytest.approx(summed / len(threads), abs=1)


def test_pypys_top_symbol_is_its_loop(tmp_path):
    pid_file = tmp_path / "pid"
    try:
        store = record(tmp_path / "store", "sh", "-c", f'echo $$ > {pid_file}; exec "$@"', "sh",
                       require("pypy3"), WORKLOADS / "one_hot_loop.py",
                       env={"PYPYLOG": "jit-backend-addr:/tmp/pypy-%d.log"})
    finally:
        if pid_file.exists():
            Path(f"/tmp/pypy-{int(pid_file.read_text())}.log").unlink(missing_ok=True)
    image = f"{int(pid_file.read_text())}.jo"
    top = store.run("report", "--format", "opreport", "-l").stdout.splitlines()[4].split(None, 3)
    assert float(top[1]) > 50
    assert top[2] == image
    assert "churn" in top[3]
    assert re.search(rf"^ +\d+ +[\d.]+ pypy.*\n(\t.*\n){{3}}\t +\d+ +[\d.]+ {image}$",
                     store.run("report", "--format", "opreport").stdout, re.M)
