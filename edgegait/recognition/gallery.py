"""Compares walks by their embeddings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgegait.compute.arrays import Floats, Integers
from edgegait.gait.embedding import shape_of, spread_of, vector_of
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.similarity import Similarity
from edgegait.roster.records import STORED

_HEAD_ON, _SIDE_ON = 300, 700  # spreads
_HEAD_ON_COSTS = 0.05  # strangers look more alike from the front
_NEARLY_PERFECT = 0.23  # short of a similarity of 1
_SAME_VIEW, _OTHER_VIEW = 60, 360  # differences of spread
_OTHER_VIEW_COSTS = 0.21
_MANY_OUTFITS, _ONE_OUTFIT = 0.41, 0.52  # mean cosines between a person's own walks
_OTHER_OUTFIT_COSTS = 0.12


@dataclass(frozen=True)
class Gallery:
    """The roster's vectors of one kind, each person's together."""

    names: list[str]
    owners: Integers  # for each vector, its place in `names`
    vectors: Floats

    @classmethod
    def of(cls, rows: Sequence[tuple[str, bytes]]) -> Gallery | None:
        if not rows:
            return None
        places = {name: place for place, name in enumerate(dict(rows))}
        packed = np.frombuffer(b"".join(vector for _, vector in rows), STORED)
        owners = np.array([places[name] for name, _ in rows])
        return cls(list(places), owners, packed.astype(np.float32).reshape(len(rows), -1))

    def best(self, scores: Floats) -> Floats:
        """Each person's highest, of scores for each vector."""
        return np.maximum.reduceat(scores, np.flatnonzero(np.diff(self.owners, prepend=-1)))


def view_allowance(spreads_apart: Floats) -> Floats:
    """The similarity that one person's two walks may lose by showing different views."""
    return np.interp(spreads_apart, [_SAME_VIEW, _OTHER_VIEW], [0, _OTHER_VIEW_COSTS])


class Scores(NamedTuple):
    """Each has a column for each person."""

    plain: Floats  # similarity, up to about 1
    discounted: Floats  # for how little the walk may say
    allowance: Floats  # what they may have lost to another view, or to other clothes

    @property
    def lenient(self) -> Floats:
        """The discount is there to withhold names, so for anything else only half of it counts."""
        halfway: Floats = (self.plain + self.discounted) / 2
        return halfway


class GaitGallery:
    def __init__(self, embeddings: Floats, owners: Integers, cohort: Cohort | None = None) -> None:
        """`owners` numbers each walk's person, and must be sorted."""
        self._spreads = spread_of(embeddings).copy()
        self.people, self._firsts = np.unique(owners, return_index=True)
        self._cohort = cohort
        counts = np.diff(self._firsts, append=len(owners))
        means = np.add.reduceat(embeddings, self._firsts) / counts[:, None].astype(np.float32)
        self._similarity = Similarity(embeddings, self._firsts, means)
        pairs = np.square(vector_of(means)).sum(axis=1) * counts**2 - counts
        alike = np.divide(pairs, counts * (counts - 1), np.ones(len(counts)), where=counts > 1)
        self._for_outfit = np.interp(alike, [_MANY_OUTFITS, _ONE_OUTFIT], [0, _OTHER_OUTFIT_COSTS])

    def scores(self, walks: Floats) -> Scores:
        """For one signature, or for rows of them."""
        plain = self._similarity(walks)
        spreads = spread_of(walks)[..., None]
        handicap = np.interp(spreads, [_HEAD_ON, _SIDE_ON], [_HEAD_ON_COSTS, 0])
        if self._cohort:
            handicap += self._cohort.handicap(shape_of(walks))[..., None]
        discounted = plain - handicap * ((1 - plain) / _NEARLY_PERFECT).clip(0, 1)
        turned = np.minimum.reduceat(np.abs(spreads - self._spreads), self._firsts, axis=-1)
        return Scores(plain, discounted, np.maximum(view_allowance(turned), self._for_outfit))
