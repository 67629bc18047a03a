"""Lets long work say where it is, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


def announce(stage: str) -> None:
    """Tell the listener, if there is one, what is being done now."""
    if listener := _listener.get():
        listener(stage)


@contextmanager
def listening(listener: Callable[[str], object]) -> Iterator[None]:
    """Send the stages announced inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
