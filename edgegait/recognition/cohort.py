"""What a model carries about its vectors: those of a rendered cohort, and nuisance directions."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from msgspec import Struct

from edgegait.compute.arrays import Floats, unit

_RIDGE = 0.01


class Cohort(Struct, frozen=True, dict=True):
    vectors: bytes  # int8 rows
    count: int
    walks: str = ""  # Models with the same text here have embedded the very same walks.
    nuisance: bytes = b""  # float16 rows: the chief directions in which cameras and days differ

    @classmethod
    def of(cls, vectors: Floats, walks: str) -> Cohort:
        scaled = 127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)
        return cls(np.rint(scaled).astype(np.int8).tobytes(), len(vectors), walks)

    @cached_property
    def rows(self) -> Floats:
        return unit(np.frombuffer(self.vectors, np.int8).reshape(self.count, -1).astype(np.float32))

    @cached_property
    def _directions(self) -> Floats:
        return np.frombuffer(self.nuisance, "<f2").reshape(-1, self.rows.shape[1]).astype("f4")

    def cleared(self, vectors: Floats) -> Floats:
        """Each direction is taken out in part, by its squared length."""
        return np.asarray(vectors - vectors @ self._directions.T @ self._directions)

    def translated(self, vector: Floats, older: Cohort) -> Floats:
        """What this model would make of an older model's vector, as the same blend of walks."""
        rows = older.rows
        blend = np.linalg.solve(rows @ rows.T + _RIDGE * np.eye(len(rows)), rows @ vector)
        return np.asarray(blend @ self.rows, np.float32)
