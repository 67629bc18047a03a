"""The representations of some rows, with everything that makes them fitted on those rows alone."""

import copy
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from fewer.arrays import Array
from fewer.estimators.pca import PCA
from fewer.pca.project import truncate
from fewer.pca.request import Request, checked
from fewer.pca.rules import resolve
from fewer.study.data import Sample

FILLS = {"mean": "mean", "median": "median", "zero": "constant"}


class Representation(NamedTuple):
    n_components: int | None
    scaled: bool


@dataclass(frozen=True)
class View:
    """The fitted rows and the held rows in one representation."""

    steps: list[tuple[str, Any]]
    """The start of a `Pipeline` that makes it."""
    fitted: Array
    held: list[Array]
    variance_kept: float
    bytes: int
    fit_seconds: float
    transform_seconds: float
    """For the last of `held`."""


class Views:
    """Makes each view of `fitted` and `held` once, from one decomposition for each scaling."""

    def __init__(self, fitted: Sample, held: list[Sample], missing: str, named: bool, seed: int) -> None:
        """`named` columns are a table's, whose later rows may have blanks even if these have none."""
        self.fitted, self.held, self._seed = fitted, held, seed
        self._arrays = [sample.X for sample in (fitted, *held)]
        self._steps: list[tuple[str, Any]] = []
        self._decompositions: dict[bool, tuple[PCA, float]] = {}
        self._views: dict[Representation, View] = {}
        gaps = [X.dtype.kind == "f" and np.isnan(X).any() for X in self._arrays]
        if any(gaps) or named:
            fill = SimpleImputer(strategy=FILLS[missing], keep_empty_features=True).fit(fitted.X)
            self._arrays = [
                fill.transform(X) if gap else X for X, gap in zip(self._arrays, gaps, strict=True)
            ]
            self._steps.append(("fill", fill))

    def decompose(self, scaled: bool, requests: Sequence[Request]) -> list[int]:
        """Find enough components for all of `requests`, and return the count that each one means."""
        X, start = self._arrays[0], time.perf_counter()
        requests = [checked(request, X.shape) for request in requests]
        counts = [request for request in requests if isinstance(request, int)]
        enough = max(counts) if len(counts) == len(requests) else None
        pca = PCA(enough, scale=scaled, random_state=self._seed).fit(X)
        self._decompositions[scaled] = pca, time.perf_counter() - start
        return [resolve(request, pca.result_, self._seed) for request in requests]

    def __getitem__(self, representation: Representation) -> View:
        if representation not in self._views:
            self._views[representation] = self._make(*representation)
        return self._views[representation]

    def _make(self, count: int | None, scaled: bool) -> View:
        X, *held = self._arrays
        start = time.perf_counter()
        if count is None and not scaled:
            return View(self._steps, X, held, 1.0, X.nbytes, 0.0, 0.0)
        if count is None:
            name, step, earlier, kept, size = "scale", StandardScaler().fit(X), 0.0, 1.0, X.nbytes
            fitted = step.transform(X)
        else:
            whole, earlier = self._decompositions[scaled]
            result = truncate(whole.result_, min(count, whole.n_components_))
            name, step, kept = (
                "pca",
                copy.copy(whole).set_params(n_components=result.n_components),
                result.ratios.sum(),
            )
            step._adopt(result)
            fitted = step.transform(X)
            size = fitted.nbytes + result.components.nbytes + result.mean.nbytes * (1 + scaled)
        fit_seconds = earlier + time.perf_counter() - start
        for position, rows in enumerate(held):
            start = time.perf_counter()
            held[position] = step.transform(rows)
        return View(
            [*self._steps, (name, step)],
            fitted,
            held,
            float(kept),
            size,
            fit_seconds,
            time.perf_counter() - start,
        )
