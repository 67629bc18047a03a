"""Results too long for memory, kept in temporary files that vanish with them."""

import math
import shutil
import tempfile
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from fewer.arrays import Array
from fewer.io.blocks import Blocks
from fewer.kernels import pool

IN_MEMORY_BYTES = 32 << 20


def scratch_array(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array of zeros that, unless it is small, the system may move to disk."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= IN_MEMORY_BYTES or np.dtype(dtype).hasobject:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


class _Spill:
    """Blocks as .npy files in a temporary folder, which lasts as long as this object does."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="fewer-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def write(self, index: int, block: Array) -> None:
        np.save(self.folder / f"{index}.npy", block)

    def __call__(self, index: int) -> Array:
        return np.asarray(np.load(self.folder / f"{index}.npy", mmap_mode="r"))


def spilled(blocks: Blocks) -> Blocks:
    """The same blocks, computed once and kept on disk."""
    spill = _Spill()
    with pool.serial_blas:
        pool.run(lambda index: spill.write(index, blocks.read(index)), range(len(blocks)))
    return replace(blocks, read=spill)
