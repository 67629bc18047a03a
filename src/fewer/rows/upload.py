"""Sending a table that was read on the host to a GPU, for the commands' `--device`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
lazy import torch

from fewer.errors import InputError
from fewer.io.blocks import each_block
from fewer.rows.choose import workers_are_in_use

HOST = "cpu"


@contextmanager
def using(device: str) -> Iterator[None]:
    """Check that the device is there, and inside the block, explain a want of its memory."""
    if device == HOST:
        yield
        return
    if workers_are_in_use():
        raise InputError("--device and --scheduler each say where to fit. Give only one of them.")
    if not find_spec("torch"):
        raise InputError(f'--device {device} needs PyTorch. Install it with: pip install ".[gpu]"')
    _gpu(device)
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError("The GPU has too little free memory for this table. Leave out --device.") from error


def uploaded(X: Any, device: str) -> Any:
    """An array or `Blocks` as one tensor on the device. The host holds only a few blocks at a time."""
    if device == HOST:
        return X
    if hasattr(X, "tocsr"):
        raise InputError("Sparse data is analysed on the CPU. Leave out --device.")
    # The type of the host's results, except that bytes stay small.
    is_single = X.dtype.kind == "f" and X.dtype.itemsize <= 4
    dtype = "uint8" if X.dtype == np.uint8 else "float32" if is_single else "float64"
    tensor = torch.empty(X.shape, dtype=getattr(torch, dtype), device=_gpu(device))
    each_block(X, lambda block, span: tensor[span].copy_(torch.from_numpy(np.array(block, dtype, order="C"))))
    return tensor


def _gpu(device: str) -> Any:
    if not torch.cuda.is_available():
        why = (
            "PyTorch finds none" if torch.backends.cuda.is_built() else "this PyTorch was built without CUDA"
        )
        raise InputError(f"--device {device} needs a GPU, and {why}. Leave out --device to use the CPU.")
    number, count = int(device.partition(":")[2] or 0), torch.cuda.device_count()
    if number >= count:
        raise InputError(f"There is no GPU {device}. The last one here is cuda:{count - 1}.")
    return torch.device("cuda", number)
