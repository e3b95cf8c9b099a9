"""Vectors of people who are nobody: rendered walkers, carried in the model's file."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from edgegait.compute.arrays import Floats, unit

_NEAREST = 5


class PackedCohort(Struct, frozen=True):
    vectors: bytes  # int8 rows
    count: int
    ordinary: float  # few real walks are closer to the cohort than this

    @classmethod
    def of(cls, vectors: Floats, ordinary: float) -> PackedCohort:
        scaled = 127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)
        return cls(np.rint(scaled).astype(np.int8).tobytes(), len(vectors), ordinary)


class Cohort:
    """A walk that resembles many of them says little, so its similarity to the roster counts less.

    It never counts more: a walk unlike all of them is often just from an unfamiliar camera.
    """

    def __init__(self, packed: PackedCohort) -> None:
        rows = np.frombuffer(packed.vectors, np.int8).reshape(packed.count, -1).astype(np.float32)
        self._vectors, self._ordinary = unit(rows), packed.ordinary

    def closeness(self, shapes: Floats) -> Floats:
        nearest = np.partition(shapes @ self._vectors.T, -_NEAREST)[..., -_NEAREST:]
        return np.asarray(nearest.mean(axis=-1))

    def handicap(self, shapes: Floats) -> Floats:
        return np.asarray(np.maximum(self.closeness(shapes) - self._ordinary, 0))
