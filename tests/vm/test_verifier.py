"""The sampler leaves room, under each verifier's limits, for what is added next."""

import json

import pytest

import support

FIGURES = support.BUILD / "verifier_figures"
SAMPLER = support.BUILD / "bpf/sampler.bpf.o"

# Each figure's limit, and the margin that must be left. docs/architecture.md states them too.
PROGRAM_LIMITS = {"frames": (8, 1), "stack_bytes": (512, 96), "instructions": (1_000_000, 750_000)}
# This one is our own budget for each CPU.
SCRATCH_LIMIT, SCRATCH_MARGIN = 96 << 10, 16 << 10


@pytest.mark.parametrize("kernel", ["6.1", "6.12", "this"])
def test_the_sampler_has_room_to_grow(vm, kernel):
    if kernel == "this":
        support.require_root()
        output = support.run(FIGURES, SAMPLER).stdout
    else:
        output = vm(kernel, f"verifier_figures /work/{SAMPLER.name}", FIGURES, SAMPLER).output
    figures = json.loads(output)
    print(figures)
    assert figures["programs"]["stacklog_sample"]["frames"] > 1
    assert figures["scratch_bytes"] <= SCRATCH_LIMIT - SCRATCH_MARGIN
    assert [(program, name, found[name])
            for program, found in figures["programs"].items()
            for name, (limit, margin) in PROGRAM_LIMITS.items()
            if not 0 < found[name] <= limit - margin] == []
