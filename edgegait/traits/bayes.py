"""Bayes' rule over Gaussian classes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from edgegait.compute.arrays import Floats

_OWN = 0.6  # A class's own covariance has this weight, and the mean of all classes has the rest.
_SHRINKAGE = 0.1


class Bayes(Struct, frozen=True):
    """A Gaussian classifier with equal priors. It is small enough to ship as JSON."""

    classes: list[str]
    means: list[list[float]]
    whitenings: list[list[list[float]]]  # the inverse Cholesky factor of each class's covariance

    @classmethod
    def fit(cls, rows: Floats, labels: Sequence[str]) -> Bayes:
        classes, which = np.unique(labels, return_inverse=True)
        groups = [rows[which == i] for i in range(len(classes))]
        spreads = np.array([np.atleast_2d(np.cov(group.T)) for group in groups])
        spreads = _OWN * spreads + (1 - _OWN) * spreads.mean(axis=0)
        spreads += (_SHRINKAGE * spreads + 1e-9) * np.eye(rows.shape[1])
        whitenings = np.linalg.inv(np.linalg.cholesky(spreads))
        return cls(classes.tolist(), [g.mean(axis=0).tolist() for g in groups], whitenings.tolist())

    def posterior(self, rows: Floats) -> Floats:
        whitenings = np.array(self.whitenings)
        whitened = np.einsum("cij,...cj->...ci", whitenings, rows[..., None, :] - self.means)
        fits = np.log(whitenings.diagonal(0, 1, 2)).sum(axis=1) - 0.5 * (whitened**2).sum(axis=-1)
        return np.asarray(np.exp(fits - np.logaddexp.reduce(fits, axis=-1, keepdims=True)))
