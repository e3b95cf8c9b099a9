"""Compares a walk with the gallery, and gives the features that the gait calibrator reads.

A camera moves everybody's vectors the same way. So before a walk is compared with a person, both
are cleared of the directions that cameras and days usually take, and then of the site's mean: that
of the other enrolled people and of the passers-by.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edgegait.compute.arrays import Floats, Integers, unit
from edgegait.gait.embedding import STRIPS, Embedding
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.site import Pool

SIMILARITIES = 3  # how many of the features, from the first, rise with a better match
ENOUGH_PEOPLE = 3  # With fewer others to compare with, more passers-by would help.
_SHORTLIST = 12
_PRIOR_PEOPLE = 4  # The mean of a few people is shrunk, as if so many more had been at zero.
_SHARPNESS = 4  # Near 0 all strips would count alike. The higher it is, the more the best do.
_CADENCE_SPREAD = 0.06
_USUAL_AGREEMENT = 0.6  # the cosine between two of one person's walks


class Comparison(NamedTuple):
    people: Integers  # the shortlist, as indices into the gallery
    shortlist: Gallery
    features: Floats  # a row for each of them
    site_people: float  # how many different people the site's mean is worth


class GaitComparer:
    def __init__(self, gallery: Gallery, cohort: Cohort) -> None:
        self.gallery, self._cohort = gallery, cohort
        self._roster_mean = unit(gallery.total(gallery.rows["vector"])).mean(axis=0)
        rows = gallery.rows.copy()
        rows["vector"] = unit(cohort.cleared(rows["vector"]))
        self._cleared = Gallery(gallery.names, gallery.owners, rows)
        totals, counts = gallery.total(rows["vector"]), gallery.counts
        self._vectors = np.ascontiguousarray(rows["vector"])
        by_person = np.split(self._vectors, gallery.firsts[1:])
        self._means = unit(np.array(list(map(_mean, by_person))))
        self._sum = self._means.sum(axis=0)
        agreement = (np.square(totals).sum(axis=1) - counts) / (counts * (counts - 1)).clip(1)
        self._agreement = (agreement - _USUAL_AGREEMENT) * (counts > 1)
        self._about = np.column_stack([1 / counts, counts == 1, gallery.best(rows["quality"])])

    def compare(self, probe: Embedding, passers_by: Pool) -> Comparison:
        vector, passing = self._cohort.cleared(np.array([probe["vector"], passers_by.mean]))
        vector, everyone = unit(vector), len(self._means)
        people = np.arange(everyone)
        if everyone > _SHORTLIST:
            rough = self.gallery.best(self._vectors @ vector)
            people = np.sort(np.argpartition(-rough, _SHORTLIST)[:_SHORTLIST])
        near, means = self._cleared.only(people), self._means[people]
        walks = near.rows

        passers = passers_by.people(self._roster_mean)
        others = everyone - 1 + passers
        site = (self._sum - means + passers * passing) / np.float32(others + _PRIOR_PEOPLE)
        seen = _strips(vector - site)
        each = (seen[near.owners] * _strips(walks["vector"] - site[near.owners])).sum(axis=2)
        overall = (seen * _strips(means - site)).sum(axis=2)
        cadence = np.exp(-(((walks["log_period"] - probe["log_period"]) / _CADENCE_SPREAD) ** 2))
        # How widely the other people's similarities spread says how high a stranger's may be.
        dots = self._means @ (vector - self._sum / everyone)
        squares = np.square(dots - dots.sum() / everyone)
        spread = np.sqrt((squares.sum() - squares[people]).clip(0) / (everyone - 1 + _PRIOR_PEOPLE))
        columns: tuple[Floats | float, ...] = (
            near.best(_soft_maximum(each)),
            _soft_maximum(overall),
            near.best(cadence),
            # The rest say how much a given similarity is worth.
            1 / (1 + others),
            site @ vector,
            spread,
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
        return Comparison(people, near, np.hstack([features, self._about[people]]), others)


def _mean(walks: Floats) -> Floats:
    """Walks that repeat each other share a vote, so that an outfit seen once is not drowned."""
    return np.asarray(1 / np.square(walks @ walks.T).sum(axis=1).clip(1) @ walks)


def _strips(vectors: Floats) -> Floats:
    return unit(vectors.reshape(len(vectors), STRIPS, -1))


def _soft_maximum(cosines: Floats) -> Floats:
    """A coat spoils some strips and leaves the rest, while a look-alike is a little like all."""
    return np.asarray(np.log(np.exp(_SHARPNESS * cosines).sum(axis=1) / STRIPS) / _SHARPNESS)
