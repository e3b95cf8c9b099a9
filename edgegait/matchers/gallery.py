"""Compares walks by their signatures.

A signature is the network's unit vector followed by one more number: the legs' mean spread, from
about 300 seen head-on to 900 seen side-on.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgegait.arrays import Floats, Integers, unit
from edgegait.matchers.cohort import Cohort
from edgegait.roster.records import STORED

_SAME_VIEW, _OTHER_VIEW = 60, 360  # differences of spread
_OTHER_VIEW_COSTS = 0.19  # of cosine
_MANY_OUTFITS, _ONE_OUTFIT = 0.47, 0.6  # mean cosines between a person's own walks
_OTHER_OUTFIT_COSTS = 0.12


@dataclass(frozen=True)
class Owned:
    """The roster's vectors of one kind, each person's together."""

    names: list[str]
    owners: Integers  # for each vector, its place in `names`
    vectors: Floats

    @classmethod
    def of(cls, rows: Sequence[tuple[str, bytes]]) -> Owned | None:
        if not rows:
            return None
        places = {name: place for place, name in enumerate(dict(rows))}
        packed = np.frombuffer(b"".join(vector for _, vector in rows), STORED)
        owners = np.array([places[name] for name, _ in rows])
        return cls(list(places), owners, packed.astype(np.float32).reshape(len(rows), -1))

    def best(self, scores: Floats) -> Floats:
        """Each person's highest, of scores for each vector."""
        return np.maximum.reduceat(scores, np.flatnonzero(np.diff(self.owners, prepend=-1)))


def vector_of(signatures: Floats) -> Floats:
    return signatures[..., :-1]


def merged(signatures: Sequence[Floats]) -> Floats:
    """One signature for a walk, from those of its cycles."""
    total: Floats = np.mean(signatures, axis=0)
    total[:-1] = unit(total[:-1])
    return total


def view_allowance(spreads_apart: Floats) -> Floats:
    """The cosine that one person's two walks may lose by showing different views."""
    return np.interp(spreads_apart, [_SAME_VIEW, _OTHER_VIEW], [0, _OTHER_VIEW_COSTS])


class Scores(NamedTuple):
    """Each has a column for each person, who counts for as much as their likeliest walk."""

    plain: Floats  # cosines
    discounted: Floats  # by the cohort
    allowance: Floats  # what they may have lost to another view, or to other clothes

    @property
    def lenient(self) -> Floats:
        """The discount is there to withhold names, so for anything else only half of it counts."""
        halfway: Floats = (self.plain + self.discounted) / 2
        return halfway


class Gallery:
    def __init__(self, signatures: Floats, owners: Integers, cohort: Cohort | None = None) -> None:
        """`owners` numbers each walk's person, and must be sorted."""
        self._vectors, self._spreads = (
            np.ascontiguousarray(vector_of(signatures)),
            signatures[:, -1],
        )
        self.people, self._firsts = np.unique(owners, return_index=True)
        self._cohort = cohort
        counts = np.diff(self._firsts, append=len(owners))
        sums = np.add.reduceat(self._vectors, self._firsts)
        pairs = np.einsum("ij,ij->i", sums, sums) - counts
        alike = np.divide(pairs, counts * (counts - 1), np.ones(len(counts)), where=counts > 1)
        self._for_outfit = np.interp(alike, [_MANY_OUTFITS, _ONE_OUTFIT], [0, _OTHER_OUTFIT_COSTS])

    def scores(self, walks: Floats) -> Scores:
        """For one signature, or for rows of them."""
        vectors = vector_of(walks)
        plain = np.maximum.reduceat(vectors @ self._vectors.T, self._firsts, axis=-1)
        turned = np.minimum.reduceat(np.abs(walks[..., -1:] - self._spreads), self._firsts, axis=-1)
        allowance = np.maximum(view_allowance(turned), self._for_outfit)
        return Scores(
            plain, self._cohort.discounted(plain, vectors) if self._cohort else plain, allowance
        )
