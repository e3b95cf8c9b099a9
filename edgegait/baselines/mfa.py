"""Surendar's (2017) baseline: marginal Fisher analysis of gait energy images."""

from __future__ import annotations

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.csgraph import laplacian
from sklearn.decomposition import PCA

from edgegait.baselines.gei import energy_image
from edgegait.baselines.method import Nearest, squared_distances
from edgegait.compute.arrays import Floats

_COMPONENTS, _DIRECTIONS = 100, 30
_OWN_NEIGHBOURS, _RIVALS = 6, 8


class Mfa(Nearest):
    """Pulls each image toward its nearest neighbours of one person, and away from others'."""

    fewest_people = 2
    describe = staticmethod(energy_image)

    def _learn(self, rows: Floats) -> None:
        self._pca = PCA(min(len(rows) - 1, _COMPONENTS), random_state=0)
        reduced = self._pca.fit_transform(rows.reshape(len(rows), -1)).astype(float)
        apart, same = squared_distances(reduced, reduced), self._owners[:, None] == self._owners

        def scatter(allowed: Floats, count: int) -> Floats:
            near = allowed & (np.where(allowed, apart, np.inf).argsort().argsort() < count)
            return np.asarray(reduced.T @ laplacian((near | near.T).astype(float)) @ reduced)

        within, between = scatter(same, _OWN_NEIGHBOURS + 1), scatter(~same, _RIVALS)
        within += (
            (0.5 * within.trace() + 1e-3 * between.trace()) / len(within) * np.eye(len(within))
        )
        directions = eigh(between, within)[1][:, -_DIRECTIONS:]
        self._directions = directions / (reduced @ directions).std()

    def _embed(self, rows: Floats) -> Floats:
        return np.asarray(self._pca.transform(rows.reshape(len(rows), -1)) @ self._directions)
