"""Compares a walk with the gallery, and gives the features that the gait calibrator reads.

A camera moves everybody's vectors the same way. So before a walk is compared with a person, both
are cleared of the directions that cameras and days usually take, and then of the site's mean: that
of the other enrolled people and of the passers-by. People also look more alike at some doors than
at others, so a similarity is measured against the mean and spread of the passers-by's.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from edgegait.compute.arrays import Floats, Integers, unit
from edgegait.gait.embedding import STRIPS, Embedding
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.site import Pool

SIMILARITIES = 3  # how many of the features, from the first, rise with a better match
_SHORTLIST = 12
_PRIOR_PEOPLE = 8  # The mean of a few people is shrunk, as if so many more had been at zero.
_SHARPNESS = 4  # Near 0 all strips would count alike. The higher it is, the more the best do.
_CADENCE_SPREAD = 0.06
# The mean and spread of strangers' similarities are shrunk likewise, towards usual ones.
_USUAL_LEVEL, _USUAL_SPREAD, _PRIOR_PAIRS = 0.15, 0.12, 16
_USUAL_AGREEMENT = 0.6  # the cosine between two of one person's walks


class Comparison(NamedTuple):
    people: Integers  # the shortlist, as indices into the gallery
    shortlist: Gallery
    features: Floats  # a row for each of them
    passers: float  # how many different people the passers-by are worth to this walk


class GaitComparer:
    def __init__(self, gallery: Gallery, cohort: Cohort) -> None:
        self._cohort = cohort
        self._roster_mean = unit(gallery.total(gallery.rows["vector"])).mean(axis=0)
        rows = gallery.rows.copy()
        rows["vector"] = unit(cohort.cleared(rows["vector"]))
        self.gallery = Gallery(gallery.names, gallery.owners, rows)
        totals, counts = gallery.total(rows["vector"]), gallery.counts
        by_person = np.split(rows["vector"], gallery.firsts[1:])
        self._means = unit(np.array(list(map(_mean, by_person))))
        self._sum = self._means.sum(axis=0)
        agreement = (np.square(totals).sum(axis=1) - counts) / (counts * (counts - 1)).clip(1)
        self._agreement = (agreement - _USUAL_AGREEMENT) * (counts > 1)
        self._about = np.column_stack([1 / counts, counts == 1, gallery.best(rows["quality"])])

    def compare(self, probe: Embedding, passers_by: Pool) -> Comparison:
        vector, passers, total = self._at_site(probe, passers_by)
        people = np.arange(everyone := len(self._means))
        if everyone > _SHORTLIST:
            people = np.sort(np.argpartition(self._means @ -vector, _SHORTLIST)[:_SHORTLIST])
        near, site, similarities = self._similarities(people, vector, passers, total)
        level, spread, pairs = _among_strangers(*passers * passers_by.moments)
        walks = near.rows
        cadence = np.exp(-(((walks["log_period"] - probe["log_period"]) / _CADENCE_SPREAD) ** 2))
        # Passers-by count only as far as they have shown the spread. Their mean alone would make
        # the calibrator bold at a door where everybody looks alike.
        others = everyone - 1 + pairs
        columns: tuple[Floats | float, ...] = (
            *(similarities - level) / spread,
            near.total(cadence) / near.counts,  # The best of many paces would suit anybody.
            # The rest say how much a given similarity is worth.
            1 / (1 + others),
            site @ vector,
            _PRIOR_PAIRS / (_PRIOR_PAIRS + others),
            # With nobody else to compare, a person's own walks may differ by the camera's doing.
            self._agreement[people] * others / (1 + others),
            -near.best(-np.abs(walks["side_on"] - probe["side_on"])),
            probe["quality"],
            probe["side_on"],
            1 / min(float(probe["cycles"]), 3),
        )
        features = np.empty((len(people), len(columns)))
        for index, column in enumerate(columns):
            features[:, index] = column
        return Comparison(people, near, np.hstack([features, self._about[people]]), passers)

    def moments(self, walk: Embedding, passers_by: Pool) -> Floats:
        """The count, sum and sum of squares of a passer-by's similarities to the people.

        A large roster is sampled evenly, since a shortlist's similarities spread too little.
        """
        people = np.arange(0, len(self._means), -(-len(self._means) // _SHORTLIST))
        scores = self._similarities(people, *self._at_site(walk, passers_by))[2].mean(axis=0)
        return np.array([len(scores), scores.sum(), scores @ scores], np.float32)

    def _at_site(self, walk: Embedding, passers_by: Pool) -> tuple[Floats, float, Floats]:
        """The walk's cleared vector, the passers-by's worth, and the sum of everybody's vectors."""
        vector, passing = self._cohort.cleared(np.array([walk["vector"], passers_by.mean]))
        passers = passers_by.people(self._roster_mean) * passers_by.relevance(walk)
        return unit(vector), passers, self._sum + np.float32(passers) * passing

    def _similarities(
        self, people: Integers, vector: Floats, passers: float, total: Floats
    ) -> tuple[Gallery, Floats, Floats]:
        """Their walks, the site's mean without each, and similarities to nearest and mean walks."""
        near, means = self.gallery.only(people), self._means[people]
        site = (total - means) / np.float32(len(self._means) - 1 + passers + _PRIOR_PEOPLE)
        seen = _strips(vector - site)
        each = _similarity(seen[near.owners], near.rows["vector"] - site[near.owners])
        return near, site, np.array([near.best(each), _similarity(seen, means - site)])


def _among_strangers(count: float, total: float, squares: float) -> tuple[float, float, float]:
    """The mean and spread of a stranger's similarity, and the degrees of freedom behind them."""
    pairs, scatter = max(count - 1, 0), max(squares - total**2 / max(count, 1e-6), 0)
    return (
        (total + _PRIOR_PAIRS * _USUAL_LEVEL) / (count + _PRIOR_PAIRS),
        math.sqrt((scatter + _PRIOR_PAIRS * _USUAL_SPREAD**2) / (pairs + _PRIOR_PAIRS)),
        pairs,
    )


def _mean(walks: Floats) -> Floats:
    """Walks that repeat each other share a vote, so that an outfit seen once is not drowned."""
    return np.asarray(1 / np.square(walks @ walks.T).sum(axis=1).clip(1) @ walks)


def _strips(vectors: Floats) -> Floats:
    return unit(vectors.reshape(len(vectors), STRIPS, -1))


def _similarity(strips: Floats, vectors: Floats) -> Floats:
    """A soft maximum of the strips' cosines, for each pair of rows.

    A coat spoils some strips and leaves the rest, while a look-alike is a little like all.
    """
    cosines = (strips * _strips(vectors)).sum(axis=2)
    return np.asarray(np.log(np.exp(_SHARPNESS * cosines).sum(axis=1) / STRIPS) / _SHARPNESS)
