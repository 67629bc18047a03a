"""The sizes at which dense rows move to the kernels.

Below them a fit takes milliseconds in NumPy, which is less than loading the kernels.
"""

from fewer.rows.array import FEW_ROWS

COMPILED_VALUES = 2**19
COMPILED_WORK = 2**21  # rows × centres × (columns + 16)


def is_large(shape: tuple[int, ...]) -> bool:
    return shape[0] > FEW_ROWS and shape[0] * shape[1] >= COMPILED_VALUES


def is_heavy(shape: tuple[int, ...], n_clusters: int) -> bool:
    """Whether so many centres make even a small table heavy work."""
    return shape[0] > FEW_ROWS and shape[0] * n_clusters * (shape[1] + 16) >= COMPILED_WORK
