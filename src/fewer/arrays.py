"""Names for the types that every layer passes around."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
