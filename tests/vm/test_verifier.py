"""The sampler leaves room, under each verifier's limits, for what is added next."""

import json

import pytest

import support

FIGURES = support.BUILD / "verifier_figures"
OBJECTS = [support.BUILD / f"bpf/{name}.bpf.o" for name in ("sampler", "visitor")]

# Each figure's limit, and the margin that must be left. docs/architecture.md states them too.
PROGRAM_LIMITS = {"frames": (8, 1), "stack_bytes": (512, 96), "instructions": (1_000_000, 750_000)}
# This one is our own budget for each CPU.
SCRATCH_LIMIT, SCRATCH_MARGIN = 96 << 10, 16 << 10


@pytest.mark.parametrize("kernel", ["6.1", "6.12", "this"])
def test_the_sampler_has_room_to_grow(vm, kernel):
    if kernel == "this":
        support.require_root()
        output = "".join(support.run(FIGURES, each).stdout for each in OBJECTS)
    else:
        script = " && ".join(f"verifier_figures /work/{each.name}" for each in OBJECTS)
        output = vm(kernel, script, FIGURES, *OBJECTS).output
    print(output)
    sampler, visitor = map(json.loads, output.splitlines())
    programs = sampler["programs"] | visitor["programs"]
    assert programs["stacklog_sample"]["frames"] > 1 and programs["stacklog_visit"]["frames"] > 1
    assert sampler["scratch_bytes"] <= SCRATCH_LIMIT - SCRATCH_MARGIN
    assert [(program, name, found[name])
            for program, found in programs.items()
            for name, (limit, margin) in PROGRAM_LIMITS.items()
            if not 0 < found[name] <= limit - margin] == []
