"""Surendar's (2017) baseline: each patch finds its match in any of a person's images."""

from __future__ import annotations

import numpy as np

from edgegait.baselines.gabor import gabor_patches
from edgegait.baselines.method import GaitMethod, squared_distances
from edgegait.compute.arrays import Floats


class ImageToClass(GaitMethod):
    ceiling = 0
    describe = staticmethod(gabor_patches)

    def _fit(self, rows: Floats) -> None:
        self._gallery = rows

    def _scores(self, rows: Floats) -> Floats:
        total = np.zeros((len(rows), self.people))
        for y, x in np.ndindex(*rows.shape[1:3]):
            apart = squared_distances(rows[:, y, x], self._gallery[:, y, x])
            total += np.sqrt(self._by_person(apart, np.minimum))
        return -total / rows[0, ..., 0].size
