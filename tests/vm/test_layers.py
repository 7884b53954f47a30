"""Overlays and btrfs as in e2e/test_file_matching.py, on kernels that map them otherwise."""

from pathlib import Path

import pytest

import kernels
import layers
import spinners
from support import Store


@pytest.mark.parametrize("kernel", kernels.METAPACKAGES)
def test_programs_in_layers_and_subvolumes_are_whole_and_named(vm, workload, tmp_path, kernel):
    programs = {name: path for name, path in layers.PROGRAMS.items()
                if (kernel, name) != ("6.1", "data_only")}
    script = f""". ./guest.sh
        modprobe -a overlay loop btrfs
        . ./layers.sh
        start_agent store stacklogd --frequency 99
        programs="{" ".join(programs.values())}"
        for program in $programs; do run_as first "$PWD/$program" 100; done
        settle
        for program in $programs; do $program 300; done
        stop_agent"""
    files = vm(kernel, script, Path(__file__).with_name("guest.sh"), layers.SCRIPT,
               layers.make_image(workload, tmp_path),
               modules=["overlay", "loop", "btrfs"]).files
    for name in programs:
        # Emulated, a program spends much of its time in being loaded, so no share is asserted.
        stacks = Store(files / "store").folded("--comm", name)
        assert spinners.names(stacks) == {name}
        assert stacks.holding(f"in_{name}").whole_share() == 1
