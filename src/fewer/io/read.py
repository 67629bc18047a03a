"""The one way in for tables and arrays."""

import gzip
import mmap
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path

from fewer.errors import InputError
from fewer.io import arrays
from fewer.io.names import Wanted
from fewer.io.request import Request
from fewer.io.table import Table
from fewer.progress import announce
lazy from fewer.io.excel import read_excel
lazy from fewer.io.long_text import text_table
lazy from fewer.io.parquet import parquet_files, read_parquet
lazy from fewer.io.tabulate import tabulate
lazy from fewer.io.text import TextFile

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read(
    path: str | os.PathLike[str],
    *,
    label: str | int | None = None,
    columns: Wanted | Callable[[Sequence[str]], Wanted | None] | None = None,
    ignore: Wanted = (),
    categorical: Wanted = (),
    sheet: str | int | None = None,
    transpose: bool = False,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    na: Sequence[str] = (),
    memory: int | None = None,
) -> Table:
    """Read the numbers in a table or an array file, and account for everything else in it.

    Parameters
    ----------
    path : path or "-"
        Delimited text, Excel, Parquet (or a folder of it), .npy, .npz, .mat or IDX, gzipped or not.
        "-" is standard input.
    label : name or position, optional
        The column to return as `y`. Positions count from 0, and letter case does not matter.
    columns, ignore : names or positions, optional
        The only columns to use, or some to leave out. By default every column of quantities is used.
        `columns` may also be a function that chooses, given the file's names.
    categorical : names or positions, optional
        Columns of categories to put last in `X`, as positions in `Table.categories`.
    sheet : name or position, optional
        The sheet of a workbook, or the array of a .npz or .mat file.
    transpose : bool
        Take the file's columns as rows.
    header, separator, decimal : optional
        Whether there is a row of names, what stands between values, and "." or ",". Found if not given.
    encoding : str
        The encoding of text.
    na : list of str
        Further words that mean a blank.
    memory : int, optional
        Bytes. If the numbers would take more, `X` is `Blocks`, which are read from disk when used.

    Returns
    -------
    Table
        With `X` (NaN for blanks), `y`, `columns`, `row_names`, `ignored` and `notes`.

    Examples
    --------
    >>> import fewer, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "towns.csv")
    >>> _ = path.write_text("Towns in 2024\\nname;area;people\\nAlba;1,5;1.200\\nBrig;2,25;950\\n")
    >>> table = fewer.read(path)
    >>> table.X.tolist(), table.row_names, table.ignored
    ([[1.5, 1200.0], [2.25, 950.0]], ['Alba', 'Brig'], {'name': 'text'})
    """
    separator = _SEPARATOR_NAMES.get(separator or "", separator)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"The separator must be one character, or tab or space, not {separator!r}.")
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    blanks = [na] if isinstance(na, str) else [str(word) for word in na]
    request = Request(
        label,
        columns,
        ignore,
        categorical,
        sheet,
        transpose,
        header,
        separator,
        decimal,
        encoding,
        blanks,
        memory,
    )
    name = "standard input" if str(path) == "-" else str(path)
    announce(f"Reading {name}")
    try:
        return _read(Path(path), name, request)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__


def _contents(path: Path) -> tuple[bytes | mmap.mmap, Path | None]:
    """The file's bytes, unzipped, and its path if a library can read those same bytes from there."""
    data: bytes | mmap.mmap
    if str(path) == "-":
        data = sys.stdin.buffer.read()
    elif path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    else:
        data = path.read_bytes()  # a pipe, or else the error that says what is wrong with the path
    if data[:2] == b"\x1f\x8b":
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError("The gzip file is damaged or cut short. Fetch or pack it again.") from error
    return data, None if isinstance(data, bytes) else path


def _read(path: Path, name: str, request: Request) -> Table:
    """Go by the file's first bytes, since extensions are often wrong or absent."""
    if path.is_dir():
        return read_parquet(parquet_files(path), request, name)
    data, plain_path = _contents(path)
    source, start = plain_path or bytes(data), data[:16]
    try:
        is_workbook = start.startswith(_OLD_EXCEL) or (
            start.startswith(b"PK\x03\x04") and _is_workbook(source)
        )
        if not is_workbook and start.startswith((b"\x93NUMPY", b"PK\x03\x04")):
            return arrays.array_table(arrays.load_numpy(source), request, name)
        if re.match(rb"MATLAB \d\.\d MAT", start) or (path.suffix.lower() == ".mat" and b"\0" in start):
            return arrays.array_table(arrays.load_matlab(source), request, name)
        if arrays.is_idx(start):
            return arrays.array_table(_idx_arrays(data, path), request, name)
    except InputError:
        raise
    except arrays.DAMAGE as error:
        raise InputError(f"The file is damaged, or holds more than plain arrays ({error}).") from error

    if is_workbook:
        return tabulate(read_excel(source, request), request, name)
    if start.startswith(b"PAR1") and (b"\0" in data[:64] or data[-4:] == b"PAR1"):
        return read_parquet([source], request, name)
    return text_table(TextFile(data, plain_path, request), request, name)


def _is_workbook(source: Path | bytes) -> bool:
    with zipfile.ZipFile(source if isinstance(source, Path) else BytesIO(source)) as archive:
        return bool({"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()))


def _idx_arrays(data: bytes | mmap.mmap, path: Path) -> dict[str, object]:
    """An IDX array, with the labels that MNIST publishes in a second file beside it."""
    found: dict[str, object] = {"X": arrays.load_idx(data)}
    labels = path.with_name(re.sub(r"images(.)idx3", r"labels\1idx1", path.name))
    if labels != path and labels.is_file() and arrays.is_idx((beside := _contents(labels)[0])[:16]):
        found["y"] = arrays.load_idx(beside)
    return found
