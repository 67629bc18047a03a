"""Moving arrays between the host and wherever the data lives."""

from typing import Any

import numpy as np

from fewer.arrays import Array

DEVICE_BLOCK_BYTES = 2**28  # an accelerator wants few, large calls


class Device:
    """The array library and the device of some data. SciPy's sparse matrices count as NumPy."""

    def __init__(self, values: Any) -> None:
        self.is_host = isinstance(values.dtype, np.dtype) and not hasattr(values, "__cuda_array_interface__")
        self.xp: Any = np
        self.place = None
        if not self.is_host:
            import array_api_compat

            self.xp, self.place = array_api_compat.array_namespace(values), array_api_compat.device(values)

    def result_type(self, values: Any) -> type:
        is_float = self.xp.isdtype(values.dtype, "real floating")
        return np.float32 if is_float and self.xp.finfo(values.dtype).bits <= 32 else np.float64

    def block_bytes(self, on_host: int) -> int:
        return on_host if self.is_host else DEVICE_BLOCK_BYTES

    def _type(self, dtype: Any) -> Any:
        return dtype if self.is_host else getattr(self.xp, np.dtype(dtype).name)

    def put(self, array: Array, dtype: Any) -> Any:
        array = np.ascontiguousarray(array, dtype)
        return array if self.is_host else self.xp.asarray(array, device=self.place, copy=True)

    def get(self, array: Any) -> Array:
        return array if isinstance(array, np.ndarray) else np.from_dlpack(array, device="cpu")

    def cast(self, array: Any, dtype: Any) -> Any:
        if self.is_host:
            return array.astype(dtype, copy=False)
        return self.xp.astype(array, self._type(dtype), copy=False)

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Any:
        return self.xp.empty(shape, dtype=self._type(dtype), device=self.place)

    def all_finite(self, array: Any) -> bool:
        return bool(self.xp.all(self.xp.isfinite(array)))

    def column_squares(self, block: Any) -> Any:
        return np.einsum("ij,ij->j", block, block) if self.is_host else self.xp.sum(block * block, axis=0)

    def row_squares(self, block: Any) -> Any:
        return np.einsum("ij,ij->i", block, block) if self.is_host else self.xp.sum(block * block, axis=1)

    def multiply_into(self, result: Any, span: slice, left: Any, right: Any, offset: Any) -> Any:
        """Set and return `result[span] = left @ right + offset`, in place where NumPy can."""
        product = np.matmul(left, right, out=result[span]) if self.is_host else left @ right
        if offset is not None:
            product += offset
        if not self.is_host:
            result[span, :] = product
        return product
