"""Labels and categories as small whole numbers."""

import numpy as np

from fewer.arrays import Array


def as_categories(variable: Array) -> tuple[Array, list[str]]:
    """Each row's position among the sorted categories, with -1 for blanks, and the categories as text."""
    if variable.dtype.kind == "O":  # hashing is far quicker than sorting strings
        cells = variable.tolist()
        names = sorted(set(cells) - {""})
        positions = {name: position for position, name in enumerate(names)} | {"": -1}
        return np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells)), names
    known = variable == variable
    levels, codes = np.unique(variable[known]), np.full(len(variable), -1)
    codes[known] = np.searchsorted(levels, variable[known])
    suffix = ".0" if variable.dtype.kind == "f" else ""  # 3.0 and 3 are one category
    return codes, [str(level).removesuffix(suffix) for level in levels.tolist()]
