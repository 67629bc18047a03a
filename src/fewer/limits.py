"""Refusing work that cannot fit in memory, before it starts."""

import math
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fewer.errors import InputError

# Where the system does not say how much memory it has.
ASSUMED_MEMORY = 2**36
QUOTA_FILE = Path("/sys/fs/cgroup/memory.max")


@cache
def memory_bytes() -> int:
    """The machine's physical memory, or its container's share of that."""
    if not hasattr(os, "sysconf"):
        return ASSUMED_MEMORY
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    quota = QUOTA_FILE.read_text().strip() if QUOTA_FILE.exists() else "max"
    return physical if quota == "max" else min(physical, int(quota))


def require_memory(needed: float, job: str, advice: str) -> None:
    """Raise an error that names the memory if `job` needs more than the machine has."""
    if needed > 2**28 and needed > memory_bytes():
        raise InputError(
            f"{job} would need {needed / 1e9:,.1f} GB of memory, "
            f"and this machine has {memory_bytes() / 1e9:,.1f} GB. {advice}"
        )


def require_room(shape: tuple[int, ...], dtype: Any) -> None:
    """The same for one array that has an entry for each row."""
    job = f"An array of {' × '.join(f'{side:,}' for side in shape)} numbers"
    require_memory(math.prod(shape) * np.dtype(dtype).itemsize, job, "Pass fewer rows at a time.")
