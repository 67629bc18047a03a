"""Tensors on an NVIDIA GPU. K-means labels them with the Triton kernel, and the rest is the array API."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from fewer.arrays import Array
from fewer.kernels.gpu import screen as kernel
from fewer.rows.array import ArrayRows
from fewer.rows.base import Totals
from fewer.rows.tracker import MemoryTracker, MovingSumsTracker

LEAST_EXPONENT = -400  # the squares of smaller values may have underflowed, so they are left as good as 0


class Screened(NamedTuple):
    """The rows less `origin` and times `scale`, in float16."""

    halves: kernel.Halves
    origin: torch.Tensor
    scale: float


class CudaRows(ArrayRows):
    @cached_property
    def _screened(self) -> Screened:
        n_rows, n_columns = self.shape
        origin, blocks = self.device.put(self.typical, np.float64), self.blocks(8 * n_columns)

        def shifted(span: slice) -> torch.Tensor:
            return self.values[span].to(torch.float64, copy=True).sub_(origin)

        lengths = torch.cat([torch.linalg.vector_norm(shifted(span), dim=1) for span in blocks])
        longest = lengths.max().item()
        if not math.isfinite(8 * longest * longest):
            self.refuse_non_finite()
        scale = kernel.ROW_LENGTH * 2.0 ** -max(math.frexp(longest)[1], LEAST_EXPONENT)
        halves = origin.new_zeros((n_rows, kernel.padded_width(n_columns)), dtype=torch.float16)
        for span in blocks:
            halves[span, :n_columns] = shifted(span).mul_(scale)
        return Screened(kernel.Halves(halves, (lengths * scale).float()), origin, scale)

    @cached_property
    def device_weights(self) -> torch.Tensor | None:
        return None if self.weights is None else self.device.put(self.weights, np.float64)

    def labels(self, centers: Array) -> torch.Tensor:
        """The kernel labels most rows, and those that it is unsure of are settled in float64."""
        halves, origin, scale = self._screened
        labels = kernel.screen(halves, (self.device.put(centers, np.float64) - origin) * scale)
        unsure = torch.nonzero(labels < 0)[:, 0]
        if len(unsure):
            for positions in unsure.split(self.blocks(8 * self.shape[1])[0].stop):
                labels[positions] = ArrayRows(self.values[positions]).labels(centers)
        return labels

    def tracker(self, n_clusters: int) -> MemoryTracker:
        return CudaTracker(self, n_clusters)


class CudaTracker(MovingSumsTracker):
    """Labels, distances and their totals are made on the GPU, so that a step moves nothing for each row."""

    rows: CudaRows
    _squares: torch.Tensor | None = None

    def update(self, centers: Array) -> Totals:
        before, self.labels = self.labels, self.rows.labels(centers)
        self.centers, self._squares = centers, None
        moved = torch.nonzero(self.labels != before)[:, 0]
        if len(moved):
            self._move(moved, before)
        return self._totals(len(moved))

    def _move(self, positions: torch.Tensor, sources: torch.Tensor) -> None:
        rows, weights = self.rows, self.rows.device_weights
        change = torch.zeros(self._sums.shape, dtype=torch.float64, device=positions.device)
        are_placed = bool(sources[0] < len(change))  # all rows are in clusters, or none is yet
        for part in positions.split(rows.blocks(8 * rows.shape[1])[0].stop):
            movers = change.new_ones((len(part), change.shape[1]))
            movers[:, :-1] = rows.values[part]
            if weights is not None:
                movers *= weights[part, None]
            change.index_add_(0, self.labels[part], movers)
            if are_placed:
                change.index_add_(0, sources[part], movers, alpha=-1)
        self._sums += rows.device.get(change)

    def _measured(self) -> torch.Tensor:
        if self._squares is None:
            self._squares = self.rows.squares_to(self.centers, self.labels)
        return self._squares

    def distances(self) -> Array:
        return self.rows.device.get(self._measured())

    def errors(self) -> Array:
        weights = self.rows.device_weights
        costs = self._measured() if weights is None else self._measured() * weights
        return self.rows.device.get(costs.new_zeros(len(self.centers)).index_add_(0, self.labels, costs))

    def reach(self) -> float:
        weights = self.rows.device_weights
        return (self._measured() if weights is None else self._measured() * (weights > 0)).max().item()
