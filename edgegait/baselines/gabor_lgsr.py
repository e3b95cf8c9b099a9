"""Surendar's (2017) choice: patch distribution features, and group sparse representation."""

from __future__ import annotations

import numpy as np
from sklearn.mixture import GaussianMixture

from edgegait.baselines.gabor import gabor_patches
from edgegait.baselines.method import GaitMethod, squared_distances
from edgegait.compute.arrays import Floats, unit

COMPONENTS, _MOST_PATCHES = 48, 8000
_RELEVANCE = 1.0  # In MAP adaptation, the global mean counts as this many patches.
_PLACE_WEIGHT = 0.3
_SPARSITY, _LOCALITY, _STEPS = 0.1, 1.0, 60


def _placed(rows: Floats) -> Floats:
    """Append each patch's position to its features, giving (images, patches, features)."""
    places = np.indices(rows.shape[1:3], np.float32).transpose(1, 2, 0) * _PLACE_WEIGHT
    joined = np.concatenate([rows, np.broadcast_to(places, (len(rows), *places.shape))], axis=3)
    return joined.reshape(len(rows), -1, joined.shape[-1])


class GaborLgsr(GaitMethod):
    """Decides by the greatest weighted inverse reconstruction error."""

    fewest_people = 2
    describe = staticmethod(gabor_patches)

    def _fit(self, rows: Floats) -> None:
        patches = np.random.default_rng(0).permutation(np.concatenate(_placed(rows)))[
            :_MOST_PATCHES
        ]
        self._mixture = GaussianMixture(
            COMPONENTS, covariance_type="diag", reg_covar=1e-3, max_iter=15, random_state=0
        ).fit(patches)
        adapted = self._adapted(rows)
        self._mean = adapted.mean(axis=0)
        self._gallery = unit(adapted - self._mean)
        self._gram = self._gallery @ self._gallery.T
        self._step = 1 / np.linalg.eigvalsh(self._gram)[-1]

    def _adapted(self, rows: Floats) -> Floats:
        """How far MAP adaptation to each image shifts the means of the global mixture."""
        mixture, parts = self._mixture, []
        for patches in np.array_split(_placed(rows), len(rows) // 200 + 1):
            shares = mixture.predict_proba(np.concatenate(patches)).reshape(*patches.shape[:2], -1)
            counts = shares.sum(axis=1)[..., None]
            shifts = (shares.swapaxes(1, 2) @ patches - counts * mixture.means_) / (
                counts + _RELEVANCE
            )
            # Each shift is normalised, so that the components that a coat moves cannot dominate.
            parts.append(
                unit((shifts / np.sqrt(mixture.covariances_))[..., :-2]).reshape(len(patches), -1)
            )
        return np.concatenate(parts, dtype=np.float32)

    def _scores(self, rows: Floats) -> Floats:
        probes = unit(self._adapted(rows) - self._mean)
        along, weights = probes @ self._gallery.T, self.represent(probes)
        own = self._gram * (self._owners[:, None] == self._owners)
        errors = 1 + self._by_person(weights * (weights @ own - 2 * along), np.add)
        return self._rule(np.sqrt(np.maximum(errors, 1e-6)), self._sizes(weights))

    def represent(self, probes: Floats) -> Floats:
        """Weights of gallery images that reconstruct each probe from a few nearby people."""
        apart = self._by_person(squared_distances(probes, self._gallery), np.minimum)
        penalty = (
            self._step * _SPARSITY * np.exp((apart - apart.min(axis=1, keepdims=True)) / _LOCALITY)
        )
        along = probes @ self._gallery.T
        weights = ahead = np.zeros_like(along)
        for step in range(_STEPS):  # accelerated proximal gradient
            moved = ahead - self._step * (ahead @ self._gram - along)
            moved *= np.maximum(1 - penalty / (self._sizes(moved) + 1e-9), 0)[:, self._owners]
            weights, ahead = moved, moved + step / (step + 3) * (moved - weights)
        return weights

    def _sizes(self, weights: Floats) -> Floats:
        return np.asarray(np.sqrt(self._by_person(weights**2, np.add)))

    def _rule(self, errors: Floats, sizes: Floats) -> Floats:
        return np.asarray(sizes / errors)
