"""The base classes of the papers' methods, and the steps that several share."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from edgegait.compute.arrays import Floats, Integers
from edgegait.gait.cycles import Cycle

CYCLES_A_WALK = 2
M = TypeVar("M", bound="Method")


class Method(ABC):
    """A classifier that is fitted to rows of features.

    `owners` numbers each row's person from 0, and one person's rows are adjacent.
    """

    fewest_people = 1
    ceiling: float | None = None  # the score of a perfect match, if there is one

    def __init__(self, rows: Floats, owners: Integers) -> None:
        self._owners, self.people = owners, int(owners[-1]) + 1
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Small rosters cause warnings of slow convergence.
            self._fit(rows)

    @classmethod
    def of(cls: type[M], walks: Sequence[Floats], owners: Sequence[int] | Integers) -> M:
        numbers = np.unique(owners, return_inverse=True)[1]
        return cls(np.concatenate(walks), numbers.repeat([len(walk) for walk in walks]))

    def walk_scores(self, walks: Sequence[Floats]) -> Floats:
        """The mean score (walks, people) over each walk's rows. Higher means more similar."""
        sizes = np.array([len(walk) for walk in walks])
        totals = np.add.reduceat(self._scores(np.concatenate(walks)), sizes.cumsum() - sizes)
        means: Floats = totals / sizes[:, None]
        return means

    def similarity(self, walks: Sequence[Floats]) -> Floats:
        """The walks' scores on an unbounded scale, where strangers' scores are not skewed."""
        scores = self.walk_scores(walks)
        return scores if self.ceiling is None else -np.log(np.maximum(self.ceiling - scores, 1e-4))

    @abstractmethod
    def _fit(self, rows: Floats) -> None: ...

    @abstractmethod
    def _scores(self, rows: Floats) -> Floats: ...

    def _by_person(self, columns: Floats, combine: Any = np.maximum) -> Floats:
        """Combine the columns of each person's enrolled rows into one column."""
        return np.asarray(
            combine.reduceat(columns, np.flatnonzero(np.diff(self._owners, prepend=-1)), axis=-1)
        )


class GaitMethod(Method):
    @staticmethod
    @abstractmethod
    def describe(cycle: Cycle) -> Floats: ...


class Nearest(GaitMethod):
    """A nearest-neighbour classifier in the space that `_embed` maps to."""

    ceiling = 0

    def _fit(self, rows: Floats) -> None:
        self._learn(rows)
        self._gallery = self._embed(rows)

    def _scores(self, rows: Floats) -> Floats:
        return self._by_person(
            -np.sqrt(squared_distances(self._embed(rows), self._gallery) / self._gallery.shape[1])
        )

    def _learn(self, rows: Floats) -> None:
        """Learn the mapping. By default it only scales each feature."""
        self._scale = spread_within(rows, self._owners)

    def _embed(self, rows: Floats) -> Floats:
        return np.asarray(rows / self._scale)


def squared_distances(a: Floats, b: Floats) -> Floats:
    return np.asarray(
        np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)
    )


def spread_within(rows: Floats, owners: Integers, overall: float = 0.2) -> Floats:
    """Each column's within-person deviation, regularised with a share of its total variance."""
    means = np.array([rows[owners == owner].mean(axis=0) for owner in range(owners[-1] + 1)])
    return np.asarray(
        np.sqrt((rows - means[owners]).var(axis=0) + overall * rows.var(axis=0)) + 1e-6
    )
