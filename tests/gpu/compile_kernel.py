"""Builds the kernel for Ampere and Hopper from a real call's arguments, and checks what it relies on."""

import re
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from fewer.kernels.gpu import screen

LEAST_SHARED_BYTES = 99 * 1024  # for a block, among the GPUs that Triton supports


def built_for(capability, n_columns):
    absent_gpu = SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(absent_gpu)
    rows = screen.Halves(torch.ones(5, screen.padded_width(n_columns), dtype=torch.float16), torch.ones(5))
    screen.screen(rows, torch.ones(3, n_columns, dtype=torch.float64))
    return builds.pop()


# A warm-up does all that a launch does, short of touching the GPU.
builds, run = [], screen.nearest_or_unsure.run
screen.nearest_or_unsure.run = lambda *given, **named: builds.append(run(*given, **named | {"warmup": True}))

for capability, n_columns in [(86, 128), (86, 768), (90, 8), (90, 128), (90, 768)]:
    built = built_for(capability, n_columns)
    assert built.metadata.shared <= LEAST_SHARED_BYTES
    assert re.search(r"mma\S*\.f32\.f16\.f16", built.asm["ptx"]), "tensor cores must add up in float32"
    assert not re.search(r"(min|max|setp)\S*\.ftz", built.asm["ptx"]), "a score of 0 would lose its tile"
