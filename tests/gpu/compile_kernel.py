"""Builds the kernel for Ampere and Hopper, which needs no GPU, and checks what it relies on."""

import re

import triton
from triton.backends.compiler import GPUTarget

from fewer.kernels.gpu import screen

LEAST_SHARED_BYTES = 99 * 1024  # for a block, among the GPUs that Triton supports
POINTERS = ["*fp16", "*fp32", "*fp16", "*fp32", "*i32"]
TYPES = [*POINTERS, *["i32"] * 3, *["fp32"] * 4, *["constexpr"] * 4]

kernel = screen.nearest_or_unsure
aligned = {(position,): [["tt.divisibility", 16]] for position in range(len(POINTERS))}
for capability, width in [(86, 128), (86, 768), (90, 16), (90, 128), (90, 768)]:
    signature = dict(zip(kernel.arg_names, TYPES, strict=True))
    source = triton.compiler.ASTSource(kernel, signature, screen.tiling(width), aligned)
    built = triton.compile(source, target=GPUTarget("cuda", capability, 32), options=screen.LAUNCH)
    assert built.metadata.shared <= LEAST_SHARED_BYTES
    assert re.search(r"mma\S*\.f32\.f16\.f16", built.asm["ptx"]), "tensor cores must add up in float32"
    assert not re.search(r"(min|max|setp)\S*\.ftz", built.asm["ptx"]), "a score of 0 would lose its tile"
