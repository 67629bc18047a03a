"""What `n_components` may say, and the checks on it."""

from numbers import Integral, Real

from fewer.errors import InputError
from fewer.pca.rules import RULES

type Request = int | float | str | None


def checked(request: object, shape: tuple[int, int]) -> int | float | str:
    """A count as an int, a share as a float, or a rule's name."""
    most = min(shape)
    if request is None:
        return most
    if isinstance(request, str) and request.lower() in (*RULES, "auto"):
        return request.lower()
    if isinstance(request, Integral) and not isinstance(request, bool):
        if not 1 <= int(request) <= most:
            raise InputError(
                f"n_components={request} must be between 1 and {most}, "
                f"since the data has {shape[0]} rows and {shape[1]} columns."
            )
        return int(request)
    if isinstance(request, Real) and not isinstance(request, bool) and 0 < float(request) <= 1:
        return float(request)
    raise InputError(
        f"n_components={request!r} is not a count, a share of the variance above 0 and up to 1.0, "
        f"or one of {', '.join(RULES)} and auto."
    )
