"""Embedded walks of labelled people, and the open-set trials that can be made of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from edgegait.compute.arrays import Floats, Integers
from edgegait.gait.cycles import cycles_of
from edgegait.gait.embedding import vector_of
from edgegait.gait.network import GaitModel
from edgegait.lab.datasets import FPS, CasiaWalk
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.gallery import GaitGallery, Scores

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Embedded:
    """One row a walk. A walk without a cycle has a signature of zeros, and so matches nobody."""

    person: Integers
    condition: NDArray[np.str_]
    view: Integers
    enrolled: Flags  # the gallery; the rest are probes
    embeddings: Floats

    @classmethod
    def of(cls, rows: Iterable[tuple[int, str, int, bool, Floats | None]]) -> Embedded:
        person, condition, view, enrolled, found = zip(
            *sorted(rows, key=lambda row: row[0]), strict=True
        )
        nothing = next(embedding * 0 for embedding in found if embedding is not None)
        filled = [nothing if embedding is None else embedding for embedding in found]
        return cls(*map(np.array, (person, condition, view, enrolled, filled)))

    def only(self, kept: Flags) -> Embedded:
        return Embedded(*(column[kept] for column in astuple(self)))

    def gallery(self, chosen: Flags, cohort: Cohort) -> GaitGallery:
        return GaitGallery(self.embeddings[chosen], self.person[chosen], cohort)

    def cosines(self, probes: Flags, chosen: Flags) -> tuple[Floats, Integers]:
        """Each probe's best cosine with each of the gallery's people, and who those are."""
        people, firsts = np.unique(self.person[chosen], return_index=True)
        cosines = vector_of(self.embeddings[probes]) @ vector_of(self.embeddings[chosen]).T
        return np.maximum.reduceat(cosines, firsts, axis=1), people


def embed_casia(
    model: GaitModel, walks: Iterable[CasiaWalk], *, every: int = 1, one_cycle: bool = False
) -> Embedded:
    """The gallery is always whole; probes may be cut to every nth frame, or to one cycle."""

    def embedding(walk: CasiaWalk) -> Floats | None:
        step = 1 if walk.in_gallery else every
        cycles = cycles_of(walk.masks[::step], FPS / step, None)
        return model.embedding(
            cycles[len(cycles) // 2 :][:1] if one_cycle and not walk.in_gallery else cycles
        )

    return Embedded.of((w.person, w.condition, w.view, w.in_gallery, embedding(w)) for w in walks)


@dataclass(frozen=True)
class Trials:
    scores: Scores  # (probes, roster)
    truth: Integers  # each probe's column, or -1 for a stranger
    condition: NDArray[np.str_]

    @property
    def similarity(self) -> Floats:
        return self.scores.discounted

    @property
    def is_stranger(self) -> Flags:
        return self.truth < 0

    @property
    def is_first(self) -> Flags:
        first: Flags = self.similarity.argmax(axis=1) == self.truth
        return first


def random_trials(
    walks: Embedded, cohort: Cohort, size: int, rosters: int, *, other_view: bool = False
) -> Trials:
    """Every probe against so many random rosters of one size, enrolled at its view or another."""
    rng, views = np.random.default_rng(size), np.unique(walks.view)

    parts = []
    for view in views:
        probes = ~walks.enrolled & (walks.view == view)
        for _ in range(rosters):
            seen = rng.choice(views[views != view]) if other_view else view
            there = walks.enrolled & (walks.view == seen)
            chosen = rng.choice(np.unique(walks.person[there]), size, replace=False)
            gallery = walks.gallery(there & np.isin(walks.person, chosen), cohort)
            same = walks.person[probes, None] == gallery.people
            truth = np.where(same.any(axis=1), same.argmax(axis=1), -1)
            parts.append(
                (truth, walks.condition[probes], *gallery.scores(walks.embeddings[probes]))
            )
    truths, conditions, *scores = map(np.concatenate, zip(*parts, strict=True))
    return Trials(Scores(*scores), truths, conditions)
