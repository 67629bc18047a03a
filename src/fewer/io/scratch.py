"""Results too long for memory, kept in temporary files that vanish with them."""

import math
import tempfile
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from fewer.arrays import Array

IN_MEMORY_BYTES = 32 << 20


def scratch_array(shape: tuple[int, ...], dtype: DTypeLike, order: Literal["C", "F"] = "C") -> Array:
    """An array of zeros that, unless it is small, the system may move to disk."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= IN_MEMORY_BYTES:
        return np.zeros(shape, dtype, order)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape, order=order))
