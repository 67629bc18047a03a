"""Files that hold one array: NumPy, SciPy sparse, MATLAB and IDX."""

import io
import math
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from mmap import mmap
from pathlib import Path
from typing import Any

import numpy as np
lazy import polars as pl
lazy from scipy import sparse
lazy from scipy.io import loadmat, matlab

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.blocks import Blocks, block_rows, fits, gathered
from fewer.io.names import Names, listed
from fewer.io.reasons import REFUSED
from fewer.io.request import Request
from fewer.io.table import Table
from fewer.kernels import pool

_DATA_NAMES = ("x", "data", "images", "features", "embeddings", "vectors", "fea", "x_train")
_LABEL_NAMES = ("y", "label", "labels", "target", "gnd", "y_train")
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
DAMAGE = (ValueError, EOFError, KeyError, zipfile.BadZipFile, zlib.error)


def is_idx(start: bytes) -> bool:
    return len(start) > 7 and start[:2] == b"\0\0" and start[2] in _IDX_TYPES and 0 < start[3] < 5


def load_idx(data: bytes | mmap) -> Array:
    shape = np.frombuffer(data, ">u4", count=data[3], offset=4).tolist()
    return np.frombuffer(data, _IDX_TYPES[data[2]], math.prod(shape), 4 + 4 * len(shape)).reshape(shape)


def load_numpy(source: Path | bytes) -> Mapping[str, Any]:
    """The arrays of a .npy or .npz file, by name. An archive's are read only when they are used."""
    stream = source if isinstance(source, Path) else io.BytesIO(source)
    loaded = np.load(stream, mmap_mode="r" if isinstance(source, Path) else None, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"X": loaded}
    if "format" in loaded and "shape" in loaded:
        matrix = sparse.load_npz(source if isinstance(source, Path) else io.BytesIO(source))
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # the kernels trust its indices
        return {"X": matrix}
    return loaded


def load_matlab(source: Path | bytes) -> Mapping[str, Any]:
    try:
        loaded = loadmat(source if isinstance(source, Path) else io.BytesIO(source))
    except NotImplementedError as error:
        raise InputError("This is a MATLAB 7.3 file. Save it again with: save(name, '-v7').") from error
    except (matlab.MatReadError, OSError, TypeError, IndexError) as error:
        raise ValueError(error) from error
    return {name: value for name, value in loaded.items() if not name.startswith("__")}


def array_table(arrays: Mapping[str, Any], request: Request, source: str) -> Table:
    """Pick the data and its labels among named arrays. Further axes, as of images, are flattened."""
    key = _data_key(arrays, request.sheet)
    X, notes = arrays[key], []
    if X.dtype.kind not in "biuf" or X.ndim == 0:
        raise InputError(f"The array holds {X.dtype} of shape {X.shape}. Save rows of real numbers.")
    if not math.prod(X.shape):
        raise InputError(f"The array has no values: its shape is {X.shape}.")
    if X.ndim != 2:
        X = X.reshape(len(X), -1)
    label = _label_key(arrays, key, request.label)
    y = None if label is None else np.asarray(arrays[label]).squeeze()
    if y is not None and (y.ndim != 1 or len(y) not in X.shape):
        if request.label is not None:
            raise InputError(
                f"The array {label!r} has shape {y.shape}, so it cannot label data of shape {X.shape}."
            )
        label = y = None
    turned = request.transpose or (y is not None and len(y) != X.shape[0])
    if turned:
        X = X.T
        if y is not None and len(y) != X.shape[0]:
            label = y = None
    if others := [name for name in arrays if name not in (key, label)]:
        notes.append(f"Read the array {key!r}. --sheet names another: {listed(others)}.")
    if isinstance(X, np.memmap) and not fits(X.shape, X.dtype, request.memory) and len(X) > X.shape[1]:
        X = streamed(X)
    elif isinstance(X, np.ndarray):
        X = np.asarray(X, _native(X.dtype))
    else:
        X = X.tocsr()

    names = Names([str(position) for position in range(X.shape[1])])
    used = request.asked_for(names) or list(range(X.shape[1]))
    if request.categorical:
        raise InputError("An array holds no categories. Leave out --categorical.")
    refused = set(names.find_all(request.ignore))
    ignored = {names.names[position]: REFUSED for position in sorted(refused)}
    if label is None and request.label is not None:
        position = names.find(request.label)
        column = _columns(X, [position])
        column = gathered(column) if isinstance(column, Blocks) else column
        label, y = str(position), (column if isinstance(column, np.ndarray) else column.toarray()).ravel()
        refused.add(position)
    if y is not None and y.dtype.kind == "f" and (y == np.clip(np.rint(y), -(2**31), 2**31)).all():
        y = y.astype(np.int64)
    if not (used := [position for position in used if position not in refused]):
        raise InputError("No column is left. Check --columns and --ignore.")

    def cells(wanted: Sequence[str]) -> Any:
        return pl.LazyFrame(dict.fromkeys(wanted, y))

    return Table(
        X=X if used == list(range(X.shape[1])) else _columns(X, used),
        columns=[names.names[position] for position in used],
        source=source,
        y=y,
        label=label,
        ignored=ignored,
        notes=notes,
        is_array=True,
        row_is="a column of the array" if turned else "a row of the array",
        file_columns=[] if label is None else [label],
        cells=cells,
    )


def _native(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")


def _columns(X: Any, positions: list[int]) -> Any:
    take = partial(np.take, indices=positions, axis=1)
    if isinstance(X, Blocks):
        return X.map(take, len(positions), X.dtype)
    return take(X) if isinstance(X, np.ndarray) else X[:, positions]


def streamed(X: np.memmap) -> Blocks:
    """A mapped array as blocks. Where it is a whole file, each block is mapped only while it is in use."""
    spans = pool.spans(len(X), block_rows(X.shape[1], X.dtype))
    source: Any = X
    if (
        X.filename
        and X.mode != "c"
        and X.flags.c_contiguous
        and X.offset + X.nbytes == Path(X.filename).stat().st_size
    ):
        source = partial(np.memmap, X.filename, X.dtype, "r", X.offset, X.shape)
    sizes = [span.stop - span.start for span in spans]
    return Blocks(partial(_block, source, spans), sizes, X.shape[1], _native(X.dtype))


def _block(source: Any, spans: list[slice], index: int) -> Array:
    X = source() if callable(source) else source
    return np.ascontiguousarray(X[spans[index]], _native(X.dtype))


def _usual(arrays: Mapping[str, Any], usual_names: Sequence[str]) -> str | None:
    lowered = {name.lower(): name for name in arrays}
    return next((lowered[name] for name in usual_names if name in lowered), None)


def _data_key(arrays: Mapping[str, Any], wanted: str | int | None) -> str:
    keys = list(arrays)
    if wanted is not None:
        if (position := Names(keys).get(wanted)) is None:
            raise InputError(f"There is no array {wanted!r}. There are: {listed(keys, 20)}.")
        return keys[position]
    if key := _usual(arrays, _DATA_NAMES):
        return key
    shapes = {key: getattr(arrays[key], "shape", None) for key in keys}
    if not (sizes := {key: math.prod(shape) for key, shape in shapes.items() if shape}):
        raise InputError("The file holds no arrays. If it is a zip archive, unpack it first.")
    return max(sizes, key=sizes.__getitem__)


def _label_key(arrays: Mapping[str, Any], data_key: str, wanted: str | int | None) -> str | None:
    if wanted is None:
        key = _usual(arrays, _LABEL_NAMES)
        return None if key == data_key or (key == "y_train") != (data_key == "x_train") else key
    keys = [key for key in arrays if key != data_key]
    position = Names(keys).named(str(wanted))
    return None if position is None else keys[position]
