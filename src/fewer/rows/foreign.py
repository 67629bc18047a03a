"""Arrays of other libraries on their way in and out. No step here copies them to another device."""

from importlib.util import find_spec
from typing import Any

lazy import array_api_compat
lazy import torch

from fewer.errors import InputError
from fewer.rows.device import Device, is_foreign, to_host

LEAST_CAPABILITY = (8, 0)  # the oldest NVIDIA GPUs that Triton supports


def viewed(X: Any) -> Any:
    """A foreign array's memory, as an array of the library that has the quickest passes over it."""
    device = Device(X)
    if device.xp.isdtype(X.dtype, "complex floating"):
        raise InputError("Complex data is not supported. Pass the real and imaginary parts as columns.")
    if array_api_compat.is_torch_array(X):
        if X.layout != device.xp.strided:
            raise InputError("Sparse tensors are not supported. Pass X.to_dense(), or a SciPy sparse matrix.")
        return to_host(X) if _is_in_host_memory(X) else _with_float64(X.detach())
    if array_api_compat.is_cupy_array(X) and _triton_runs_on(X.device.id):
        return torch.from_dlpack(X if min(X.strides) >= 0 else X.copy())  # torch has no negative strides
    return _with_float64(X)


def like(X: Any, result: Any) -> Any:
    """`result` as an array of the library that X came from."""
    if not is_foreign(X) or (xp := Device(X).xp) is Device(result).xp:
        return result
    return xp.from_dlpack(result)


def has_kernel(X: Any) -> bool:
    """Whether the Triton kernel can run on this viewed array."""
    return getattr(X, "is_cuda", False) and _triton_runs_on(X.device.index)


def _is_in_host_memory(tensor: Any) -> bool:
    return tensor.is_cpu


def _triton_runs_on(gpu: int) -> bool:
    if not (find_spec("torch") and find_spec("triton")):
        return False
    is_nvidia = torch.version.cuda is not None and torch.cuda.is_available()
    return is_nvidia and torch.cuda.get_device_capability(gpu) >= LEAST_CAPABILITY


def _with_float64(X: Any) -> Any:
    device = Device(X)
    try:
        device.empty((1,), "float64")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The device {device.place} has no float64, which exact results need. Move the data to the CPU."
        ) from error
    return X
