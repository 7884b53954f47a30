"""What e2e/test_file_matching.py shows of overlays and btrfs, on kernels that map them otherwise."""

from pathlib import Path

import pytest

import kernels
import layers
from spinners import assert_spins_in
from support import Store


@pytest.mark.parametrize("kernel", kernels.METAPACKAGES)
def test_programs_in_layers_and_subvolumes_are_whole_and_named(vm, workload, tmp_path, kernel):
    programs = {name: path for name, path in layers.PROGRAMS.items()
                if (kernel, name) != ("6.1", "data_only")}
    script = f""". ./guest.sh
        modprobe -a overlay loop crc32c_generic btrfs
        . ./layers.sh
        start_agent store stacklogd --frequency 199
        for program in {" ".join(programs.values())}; do
            run_as first "$PWD/$program" 50
            settle
            $program 150
        done
        stop_agent"""
    files = vm(kernel, script, Path(__file__).with_name("guest.sh"), layers.SCRIPT,
               layers.make_image(workload, tmp_path),
               modules=["overlay", "loop", "crc32c_generic", "btrfs"]).files
    for name in programs:
        assert_spins_in(Store(files / "store").folded("--comm", name), name)
