"""The model file: a zip of .npy arrays and one JSON header, with no pickle. docs/models.md describes it."""

import json
import os
import zipfile
from dataclasses import fields, is_dataclass
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

import fewer
from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.arrays import DAMAGE
from fewer.io.atomic import replacing
from fewer.limits import require_memory
from fewer.models.convert import as_model
from fewer.models.model import Model

FORMAT, VERSION, HEADER = "fewer-model", 1, "model.json"

# Every frozen dataclass that a file may hold. Its fields may be arrays, plain values, tuples,
# dictionaries and other kinds. Old files must open: rename no kind or field, and give a new field a default.
KINDS = {
    "model": "fewer.models.model.Model",
    "inputs": "fewer.models.inputs.Inputs",
    "normalize": "fewer.prepare.steps.Normalize",
    "log": "fewer.prepare.steps.Log",
    "fill": "fewer.prepare.steps.Fill",
    "keep": "fewer.prepare.steps.Keep",
    "standardize": "fewer.prepare.steps.Standardize",
    "indicate": "fewer.prepare.steps.Indicate",
    "pca": "fewer.pca.result.PCAResult",
    "kmeans": "fewer.kmeans.result.KMeansResult",
    "logistic": "fewer.classify.result.LogisticModel",
    "svm": "fewer.classify.result.SVMModel",
    "forest": "fewer.classify.result.ForestModel",
    "palette": "fewer.colors.saved.Palette",
}
_ABOUT_THE_FIT = {"labels", "history", "choice"}  # of no use on new rows


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which every later version will open.

    Parameters
    ----------
    model : estimator, Pipeline or Model
        A fitted estimator of this library, or a Pipeline of them, which may also hold scikit-learn's
        `StandardScaler`, `SimpleImputer` and `Normalizer`. Or the result of `quantize`, for its palette.
    path : path
        Replaced whole or not at all.

    Examples
    --------
    >>> import fewer, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "line.fewer")
    >>> fewer.save(fewer.PCA(1).fit([[0, 0], [3, 4], [6, 8]]), path)
    >>> fewer.load(path).transform([9, 12]).round(6)
    array([[10.]])
    """
    arrays: dict[str, Array] = {}
    header = {"format": FORMAT, "version": VERSION, "written_by": fewer.__version__}
    header["model"] = _encoded(as_model(model), arrays)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A ZipInfo has a fixed date, so that one model is always the same bytes.
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a file from `fewer.save` or `--save`. Opening one runs no code from it.

    Returns
    -------
    Model
        With `transform`, `predict`, `scores` and `inverse_transform`.

    Examples
    --------
    >>> import fewer, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "two.fewer")
    >>> fewer.save(fewer.KMeans(2, init=[[0], [9]]).fit([[0], [1], [9]]), path)
    >>> fewer.load(path).predict([[8], [2]]).tolist()
    [1, 0]
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
                require_memory(size, f"Opening {path}", "It may be damaged.")
                header = json.loads(archive.read(HEADER))
                if header["version"] > VERSION:
                    raise _too_new(path)
                model = _decoded(header["model"], archive, path)
            if header["format"] != FORMAT or not isinstance(model, Model) or not model.steps:
                raise ValueError
        except InputError:
            raise
        except (*DAMAGE, TypeError, OSError, RuntimeError) as error:
            raise InputError(f"{path} is damaged, or is not a model file. Save the model again.") from error
    return model


def _too_new(path: object) -> InputError:
    return InputError(
        f"{path} was saved by a newer version of fewer than {fewer.__version__}. Upgrade to open it."
    )


def _encoded(value: Any, arrays: dict[str, Array]) -> Any:
    if is_dataclass(value):
        home = f"{type(value).__module__}.{type(value).__name__}"
        if not (kind := next((kind for kind in KINDS if KINDS[kind] == home), None)):
            raise InputError(
                f"A {type(value).__name__} cannot be saved. Save a fitted estimator or Pipeline."
            )
        names = [field.name for field in fields(value) if field.name not in _ABOUT_THE_FIT]
        return {"kind": kind, "fields": {name: _encoded(getattr(value, name), arrays) for name in names}}
    if isinstance(value, np.ndarray):
        arrays[name := f"{len(arrays)}.npy"] = np.array(value.tolist()) if value.dtype == object else value
        return {"array": name}
    if isinstance(value, dict):
        return {"items": {key: _encoded(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _encoded(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Any, archive: zipfile.ZipFile, path: object) -> Any:
    match value:
        case {"kind": kind, "fields": dict(given)}:
            if kind not in KINDS:
                raise _too_new(path)
            module, _, name = KINDS[kind].rpartition(".")
            build = getattr(import_module(module), name)
            if set(given) - {field.name for field in fields(build)}:
                raise _too_new(path)
            return build(**{key: _decoded(item, archive, path) for key, item in given.items()})
        case {"array": name}:
            # The whole member first: only then is its checksum verified.
            return np.lib.format.read_array(BytesIO(archive.read(name)), allow_pickle=False)
        case {"items": dict(items)}:
            return {key: _decoded(item, archive, path) for key, item in items.items()}
        case list():
            return tuple(_decoded(item, archive, path) for item in value)
    return value
