"""Source lines from the jitdump of a real LLVM."""

from native import line_marked
from support import WORKLOADS, require, run


def test_lines_from_llvm_are_those_of_the_hot_loop(record, tmp_path):
    run(require("clang"), "-g", "-S", "-emit-llvm", WORKLOADS / "two_loops.c", "-o",
        tmp_path / "loops.ll")
    store = record("env", f"JITDUMPDIR={tmp_path}", require("lli"), "--jit-kind=mcjit",
                   tmp_path / "loops.ll")
    assert store.folded().holding("loops_[j]").samples >= 50
    hottest = store.run("top", "--by", "line", "-n", "1").stdout
    assert line_marked("two_loops.c", "hot") in hottest
