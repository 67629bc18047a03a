"""Moving arrays between the host and wherever the data lives."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
lazy import array_api_compat

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.limits import require_room

DEVICE_BLOCK_BYTES = 2**28  # an accelerator wants few, large calls
JOINED_ROWS = 64


def is_foreign(values: Any) -> bool:
    """Whether this is an array of a library such as torch or CuPy, in which results can be written."""
    if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack__"):
        return False
    return array_api_compat.is_array_api_obj(values) and array_api_compat.is_writeable_array(values)


def to_host(values: Any) -> Any:
    """A foreign array as a NumPy array, copied only if it must be. Anything else is left as it is."""
    if not is_foreign(values):
        return values
    # torch's DLPack export refuses gradients and every GPU but the current one, and NumPy has no bfloat16.
    if array_api_compat.is_torch_array(values):
        is_bfloat16 = values.dtype == array_api_compat.array_namespace(values).bfloat16
        return (values.float() if is_bfloat16 else values).numpy(force=True)
    if array_api_compat.is_cupy_array(values):
        return values.get()
    return np.from_dlpack(values, device="cpu")


def add_to_rows(block: Array, offset: Array) -> Array:
    """Add `offset` to each row in place. NumPy is slow along short rows, so they are joined."""
    offset, (n_rows, width) = offset.astype(block.dtype, copy=False), block.shape
    if n_rows < 8 * JOINED_ROWS or width >= JOINED_ROWS or not block.flags.c_contiguous:
        block += offset
        return block
    flat, pattern = block.reshape(-1), offset[None].repeat(JOINED_ROWS, axis=0).reshape(-1)
    rest = len(flat) % len(pattern)
    flat[:rest] += pattern[:rest]
    flat[rest:].reshape(-1, len(pattern))[...] += pattern
    return block


class Device:
    """The array library and the device of some data. SciPy's sparse matrices count as NumPy."""

    get = staticmethod(to_host)

    def __init__(self, values: Any) -> None:
        self.is_host = not is_foreign(values)
        self.xp: Any = np
        self.place = None
        if not self.is_host:
            self.xp, self.place = array_api_compat.array_namespace(values), array_api_compat.device(values)

    def result_type(self, values: Any) -> type:
        if self.is_host:
            return np.float32 if values.dtype.char in "ef" else np.float64
        is_float = self.xp.isdtype(values.dtype, "real floating")
        return np.float32 if is_float and self.xp.finfo(values.dtype).bits <= 32 else np.float64

    def product_type(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        """The type in which to multiply matrices, for results of `dtype`.

        Settings that belong to the program (TF32, autocast, CUPY_TF32) cut another library's float32
        products to three digits. None of them touches float64.
        """
        return dtype if self.is_host else np.dtype(np.float64)

    def block_bytes(self, on_host: int) -> int:
        return on_host if self.is_host else DEVICE_BLOCK_BYTES

    def run(self, job: Callable[[slice], Any], blocks: Sequence[slice]) -> list[Any]:
        """`job` on each block. Another library's stream and modes hold only on the caller's thread."""
        return pool.run(job, blocks) if self.is_host else [job(span) for span in blocks]

    def _type(self, dtype: Any) -> Any:
        return dtype if self.is_host else getattr(self.xp, np.dtype(dtype).name)

    def put(self, array: Array, dtype: Any) -> Any:
        if self.is_host:
            return np.ascontiguousarray(array, dtype)
        # torch takes neither read-only memory nor negative strides, and a copy has neither.
        return self.xp.asarray(np.array(array, dtype, order="C"), device=self.place)

    def cast(self, array: Any, dtype: Any) -> Any:
        if self.is_host:
            return array.astype(dtype, copy=False)
        return self.xp.astype(array, self._type(dtype), copy=False)

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Any:
        if self.is_host:
            require_room(shape, dtype)
        return self.xp.empty(shape, dtype=self._type(dtype), device=self.place)

    def joined(self, parts: list[Any]) -> Any:
        return parts[0] if len(parts) == 1 else self.xp.concat(parts)

    def all_finite(self, array: Any) -> bool:
        return bool(np.isfinite(array).all() if self.is_host else self.xp.all(self.xp.isfinite(array)))

    def column_minima(self, block: Any) -> Any:
        return np.minimum.reduce(block) if self.is_host else self.xp.min(block, axis=0)

    def column_squares(self, block: Any) -> Any:
        return np.einsum("ij,ij->j", block, block) if self.is_host else self.xp.sum(block * block, axis=0)

    def row_squares(self, block: Any) -> Any:
        return np.einsum("ij,ij->i", block, block) if self.is_host else self.xp.sum(block * block, axis=1)

    def roots_into(self, result: Any, span: slice, squares: Any) -> None:
        """Rounding can leave the square of a zero distance just below 0. `squares` may be written over."""
        if self.is_host:
            np.sqrt(np.abs(squares, out=squares), out=result[span])
        else:
            result[span, :] = self.xp.astype(self.xp.sqrt(self.xp.abs(squares)), result.dtype)

    def multiply_into(self, result: Any, span: slice, left: Any, right: Any, offset: Any) -> Any:
        """Set and return `result[span] = left @ right + offset`, in place where NumPy can."""
        if self.is_host:
            product = np.matmul(left, right, out=result[span])
            return product if offset is None else add_to_rows(product, offset)
        product = left @ right if offset is None else left @ right + offset
        result[span, :] = product = self.xp.astype(product, result.dtype, copy=False)
        return product
