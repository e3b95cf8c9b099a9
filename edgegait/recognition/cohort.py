"""Synthetic impostor vectors, which a model carries for score normalisation."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from msgspec import Struct

from edgegait.compute.arrays import Floats, unit

_NEAREST = 5
_RIDGE = 0.01


class Cohort(Struct, frozen=True, dict=True):
    vectors: bytes  # int8 rows
    count: int
    walks: str = ""  # Models with the same text here have embedded the very same walks.
    cameras: list[list[float]] = []  # the chief directions in which cameras move everybody

    @classmethod
    def of(cls, vectors: Floats, walks: str) -> Cohort:
        scaled = 127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)
        return cls(np.rint(scaled).astype(np.int8).tobytes(), len(vectors), walks)

    @cached_property
    def rows(self) -> Floats:
        return unit(np.frombuffer(self.vectors, np.int8).reshape(self.count, -1).astype(np.float32))

    def closeness(self, vector: Floats) -> float:
        """A walk that resembles many impostors will resemble many real people too."""
        return float(np.partition(self.rows @ vector, -_NEAREST)[-_NEAREST:].mean())

    @cached_property
    def camera_directions(self) -> Floats:
        return np.array(self.cameras, np.float32).reshape(-1, self.rows.shape[1])

    def oddness(self, vector: Floats) -> float:
        """The share of a vector that is the camera's doing, which one walk is enough to show."""
        return float(np.square(self.camera_directions @ vector).sum())

    def translated(self, vector: Floats, older: Cohort) -> Floats:
        """What this model would make of an older model's vector, as the same blend of walks."""
        rows = older.rows
        blend = np.linalg.solve(rows @ rows.T + _RIDGE * np.eye(len(rows)), rows @ vector)
        return np.asarray(blend @ self.rows, np.float32)
