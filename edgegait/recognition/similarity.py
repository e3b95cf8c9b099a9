"""Compares a walk with the gallery, and gives the features that the gait calibrator reads.

A camera moves everybody's vectors the same way. So before a walk is compared with a person, both
have the site's mean taken away: that of the other enrolled people and of the passers-by.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edgegait.compute.arrays import Floats, Integers, unit
from edgegait.gait.embedding import STRIPS, Embedding
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.site import Pool

SIMILARITIES = 6  # how many of the features, from the first, rise with a better match
ENOUGH_PEOPLE = 3  # With fewer others to compare with, more passers-by would help.
_SHORTLIST = 12
_PRIOR_PEOPLE = 2  # The mean of a few people is shrunk, as if so many more had been at zero.
_SHARPNESS = 4  # Near 0 all strips would count alike. The higher it is, the more the best do.
_LEGS = slice(10, None)
_CADENCE_SPREAD = 0.06


class Comparison(NamedTuple):
    people: Integers  # the shortlist, as indices into the gallery
    features: Floats  # a row for each of them
    site_people: float  # how many different people the site's mean is worth


class GaitComparer:
    def __init__(self, gallery: Gallery, cohort: Cohort) -> None:
        self.gallery, self._cohort = gallery, cohort
        self._vectors = np.ascontiguousarray(gallery.rows["vector"])
        self._means = unit(gallery.total(self._vectors))
        self._sum = self._means.sum(axis=0)

    def compare(self, probe: Embedding, passers_by: Pool) -> Comparison:
        vector, everyone = probe["vector"], len(self._means)
        raw = self.gallery.best(self._vectors @ vector)
        people = np.sort(np.argpartition(-raw, min(_SHORTLIST, everyone) - 1)[:_SHORTLIST])
        near, means = self.gallery.only(people), self._means[people]
        walks, counts = near.rows, np.bincount(near.owners)

        passers = passers_by.people(self._sum / everyone)
        others = everyone - 1 + passers
        sums = self._sum - means + passers * passers_by.mean
        site = sums / np.float32(others + _PRIOR_PEOPLE)
        seen = _strips(vector - site)
        enrolled = _strips(walks["vector"] - site[near.owners])
        each = (seen[near.owners] * enrolled).sum(axis=2)
        overall = (seen * _strips(means - site)).sum(axis=2)
        best = near.best(_soft_maximum(each))

        cadence = np.exp(-(((walks["log_period"] - probe["log_period"]) / _CADENCE_SPREAD) ** 2))
        pairs, is_own = _soft_pairs(enrolled), near.owners[:, None] == near.owners
        own = pairs * is_own
        np.fill_diagonal(own, 0)
        rivals = near.best(near.best(pairs).T)[np.triu_indices(len(people), 1)]
        columns = (
            best,
            _soft_maximum(overall),
            near.best(each.mean(axis=1)),
            overall[:, _LEGS].mean(axis=1),
            raw[people],
            (near.best(cadence) + near.total(cadence) / counts) / 2,
            # The rest say how much a given similarity is worth.
            1 / (1 + others),
            site @ vector,
            (site * means).sum(axis=1),
            (best.sum() - best) / len(best),
            rivals.sum() / (len(rivals) + 1),
            rivals.max(initial=0),
            1 / len(people),
            near.best(own.max(axis=1)),
            near.total(own.sum(axis=1)) / np.maximum(counts * (counts - 1), 1),
            1 / counts,
            -near.best(-np.abs(walks["side_on"] - probe["side_on"])),
            near.best(walks["quality"]),
            probe["quality"],
            probe["side_on"],
            1 / min(float(probe["cycles"]), 3),
            self._cohort.closeness(vector),
            self._cohort.oddness(vector),
        )
        features = np.empty((len(people), len(columns)))
        for index, column in enumerate(columns):
            features[:, index] = column
        return Comparison(people, features, others)


def _strips(vectors: Floats) -> Floats:
    return unit(vectors.reshape(len(vectors), STRIPS, -1))


def _soft_pairs(strips: Floats) -> Floats:
    by_strip = strips.swapaxes(0, 1)
    return _soft_maximum((by_strip @ by_strip.swapaxes(1, 2)).swapaxes(0, 1))


def _soft_maximum(cosines: Floats) -> Floats:
    """A coat spoils some strips and leaves the rest, while a look-alike is a little like all."""
    return np.asarray(np.log(np.exp(_SHARPNESS * cosines).mean(axis=1)) / _SHARPNESS)
