"""From the `random_state` that users pass to the one number that the algorithms take."""

from numbers import Integral
from typing import Any

import numpy as np

from fewer.errors import InputError


def seed_from(random_state: Any) -> int:
    """As in scikit-learn, None draws from NumPy's global generator."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    raise InputError(
        f"random_state must be a whole number, 0 or more, a generator or None, not {random_state!r}."
    )
