"""Results too long for memory, kept in temporary files that vanish with them."""

import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.blocks import Blocks, each_block

IN_MEMORY_BYTES = 32 << 20


def scratch_array(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array of zeros that, unless it is small, the system may move to disk."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= IN_MEMORY_BYTES or np.dtype(dtype).hasobject:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


class Spill:
    """Blocks as .npy files in a temporary folder, which lasts for as long as they are in use."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="fewer-"))
        self._kept: dict[int, tuple[Path, tuple[int, ...], np.dtype]] = {}
        weakref.finalize(self, _remove, self.folder, os.getpid())

    def keep(self, block: Array, place: int) -> None:
        """Any thread may add a block. They come out in the order of `place`."""
        path = self.folder / f"{place}.npy"
        try:
            np.save(path, block)
        except OSError as error:
            raise InputError(
                f"There is no room for temporary files in {self.folder.parent}. Set TMPDIR."
            ) from error
        self._kept[place] = path, block.shape, block.dtype

    def blocks(self) -> Blocks:
        paths, shapes, dtypes = zip(*(self._kept[place] for place in sorted(self._kept)), strict=True)
        dtype = np.result_type(*set(dtypes))
        return Blocks(partial(self._read, paths, dtype), [shape[0] for shape in shapes], shapes[0][1], dtype)

    def _read(self, paths: Sequence[Path], dtype: np.dtype, index: int) -> Array:
        return np.asarray(np.load(paths[index], mmap_mode="r"), dtype)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # not when a forked child ends
        shutil.rmtree(folder, ignore_errors=True)


def spilled(blocks: Blocks) -> Blocks:
    """The same blocks, computed once and kept on disk."""
    spill = Spill()
    each_block(blocks, lambda block, span: spill.keep(block, span.start))
    return spill.blocks()
