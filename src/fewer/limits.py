"""Refusing work that cannot fit in memory, before it starts."""

import os

from fewer.errors import InputError

# Where the system does not say how much memory it has.
ASSUMED_MEMORY = 2**36


def memory_bytes() -> int:
    """The machine's physical memory."""
    if not hasattr(os, "sysconf"):
        return ASSUMED_MEMORY
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def require_memory(needed: float, job: str, advice: str) -> None:
    """Raise an error that names the memory if `job` needs more than the machine has."""
    if needed > 2**28 and needed > memory_bytes():
        raise InputError(
            f"{job} would need {needed / 1e9:,.0f} GB of memory, "
            f"and this machine has {memory_bytes() / 1e9:,.0f} GB. {advice}"
        )
