"""Float32 costs whose lowest bits are given up to a number, so that a minimum also says whose it is."""

from typing import Any

import numpy as np

from fewer.kernels.compile import inlined
from fewer.kernels.simd import LANES, reinterpret, splat


@inlined
def tag_mask(count: int) -> Any:
    """The bits that a cost keeps if tags are below `count`."""
    room = 1
    while room < count:
        room *= 2
    return splat(np.int32(-room), LANES)


@inlined
def tagged(costs: Any, tag: Any, mask: Any) -> Any:
    return reinterpret(reinterpret(costs, np.int32) & mask | splat(np.int32(tag), LANES), np.float32)


@inlined
def tag_of(costs: Any, mask: Any) -> Any:
    return reinterpret(costs, np.int32) & (mask ^ splat(np.int32(-1), LANES))
