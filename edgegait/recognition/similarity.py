"""How much a walk is like each person of a roster, up to about 1."""

from __future__ import annotations

import numpy as np

from edgegait.compute.arrays import Floats, Integers
from edgegait.gait.embedding import CADENCE_SHARE, cadence_of, strips_of

_SHARPNESS = 4  # near 0, every strip would count alike; the higher, the more the best ones do


class Similarity:
    """A soft maximum of the strips' cosines, with a person's likeliest walk or with their mean.

    A coat spoils some strips and leaves the rest, while a look-alike is a little like all.
    """

    def __init__(self, embeddings: Floats, firsts: Integers, means: Floats) -> None:
        """For each person, `firsts` has the row of their first walk, and `means` their mean."""
        rows, self._firsts = np.concatenate([embeddings, means]), firsts
        self._strips = np.ascontiguousarray(strips_of(rows).swapaxes(1, 2))
        self._cadences = cadence_of(rows).T.copy()

    def __call__(self, walks: Floats) -> Floats:
        sharpened = (_SHARPNESS * strips_of(walks)) @ self._strips
        shapes = np.log(np.exp(sharpened, out=sharpened).mean(axis=0)) / _SHARPNESS
        paces = cadence_of(walks) @ self._cadences
        rows = paces + (1 - CADENCE_SHARE) * shapes.reshape(paces.shape)
        each, means = np.split(rows, [-len(self._firsts)], axis=-1)
        return np.asarray(np.maximum(np.maximum.reduceat(each, self._firsts, axis=-1), means))
