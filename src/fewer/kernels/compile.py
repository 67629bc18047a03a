"""The compile policy: every kernel is declared with one of the two decorators here.

Numba's own cache misses a change in a file that a kernel inlines, and raises on a read-only or
half-written cache. This one is keyed on the contents of the whole `kernels` package, holds one
checksummed file for each compiled signature, and answers every fault with a recompile.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import compiler, serialize
from numba.core.caching import NullCache

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered and fused, so that loops vectorise. NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    # No reference counting, which costs an atomic operation for each array in each call of a piece.
    # So a kernel cannot allocate: its caller passes in scratch arrays.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_CHECKSUM_BYTES = 32


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A compiled loop that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _DiskCache(f"{function.__module__}.{function.__qualname__}")
    return dispatcher


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A piece of a kernel. Only compiled code may call it, and it costs no call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


@cache
def _folder() -> Path:
    """Where this version of the kernels is cached."""
    digest = hashlib.sha256(f"{numba.__version__} {sys.version}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("FEWER_CACHE") or platformdirs.user_cache_dir("fewer")
    return Path(root, digest.hexdigest()[:16])


@cache
def _explain_the_wait() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("fewer: compiling for this CPU. It takes a few seconds, once.", file=sys.stderr)


class _DiskCache(NullCache):
    def __init__(self, name: str) -> None:
        self._name = name

    def _file(self, signature: Any, context: Any) -> Path:
        key = repr(([str(argument) for argument in signature], context.codegen().magic_tuple()))
        return _folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            stored = self._file(signature, context).read_bytes()
            checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                # Machine code does not need Numba's compiler, which is slow to load.
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        _explain_the_wait()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        payload = serialize.dumps(compiled._reduce())
        target = self._file(signature, compiled.target_context)
        with suppress(OSError):
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                draft = Path(scratch, "kernel")
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(target)
