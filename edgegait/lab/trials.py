"""Embedded walks of labelled people, and the open-set trials that can be made of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from edgegait.compute.arrays import Floats, Integers
from edgegait.gait.cycles import Cycle, cycles_of
from edgegait.gait.embedding import EMBEDDING, Embedding, cosine_vector, embedding_of
from edgegait.gait.network import GaitModel
from edgegait.lab.datasets import FPS, CasiaWalk
from edgegait.recognition.calibration import calibration_in, cohort_in
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.similarity import GaitComparer
from edgegait.recognition.site import Pool

Flags = NDArray[np.bool_]
# person, condition, view, whether it is enrolled, and cycles
Labelled = tuple[int, str, int, bool, Sequence[Cycle]]


@dataclass(frozen=True)
class Embedded:
    """A table with one row per walk. A walk without a cycle has zeros, so it matches nobody."""

    person: Integers
    condition: NDArray[np.str_]
    view: Integers
    enrolled: Flags  # the gallery; the rest are probes
    vectors: Floats  # as `GaitModel.embed` gives them
    embeddings: Embedding

    @classmethod
    def of(cls, model: GaitModel, walks: Iterable[Labelled]) -> Embedded:
        rows = [(*walk[:4], list(map(model.describe, walk[4]))) for walk in walks]
        *labels, features = zip(*sorted(rows, key=lambda row: row[0]), strict=True)
        nothing = 0 * cosine_vector(next(filter(None, features)))
        vectors = [cosine_vector(own) if own else nothing for own in features]
        embeddings = [embedding_of(own) if own else np.zeros((), EMBEDDING) for own in features]
        return cls(*map(np.array, (*labels, vectors, embeddings)))

    def only(self, kept: Flags) -> Embedded:
        return Embedded(*(getattr(self, column.name)[kept] for column in fields(self)))

    def cosines(self, probes: Flags, chosen: Flags) -> tuple[Floats, Integers]:
        """Each probe's best cosine with each of the gallery's people, and who those are."""
        people, firsts = np.unique(self.person[chosen], return_index=True)
        cosines = self.vectors[probes] @ self.vectors[chosen].T
        return np.maximum.reduceat(cosines, firsts, axis=1), people


def embed_casia(
    model: GaitModel, walks: Iterable[CasiaWalk], *, every: int = 1, one_cycle: bool = False
) -> Embedded:
    """Embed CASIA-B walks. Only probes are cut to every nth frame, or to one cycle."""

    def cycles(walk: CasiaWalk) -> list[Cycle]:
        step = 1 if walk.in_gallery else every
        found = cycles_of(walk.masks[::step], FPS / step, None)
        return found[len(found) // 2 :][:1] if one_cycle and not walk.in_gallery else found

    return Embedded.of(
        model, ((w.person, w.condition, w.view, w.in_gallery, cycles(w)) for w in walks)
    )


@dataclass(frozen=True)
class Trials:
    log_ratios: Floats  # (probes, roster)
    truth: Integers  # each probe's column, or -1 for a stranger
    condition: NDArray[np.str_]

    @property
    def is_stranger(self) -> Flags:
        return self.truth < 0

    @property
    def is_first(self) -> Flags:
        first: Flags = self.log_ratios.argmax(axis=1) == self.truth
        return first


def random_trials(
    model: GaitModel, walks: Embedded, size: int, rosters: int, *, other_view: bool = False
) -> Trials:
    """Score every probe against random rosters of one size, at a door with no earlier visits."""
    rng, views, rows = np.random.default_rng(size), np.unique(walks.view), []
    calibration, cohort = calibration_in(model), cohort_in(model)
    walks = walks.only(walks.embeddings["cycles"] > 0)
    for view in views:
        for _ in range(rosters):
            seen = rng.choice(views[views != view]) if other_view else view
            there = walks.enrolled & (walks.view == seen)
            people = np.sort(rng.choice(np.unique(walks.person[there]), size, replace=False))
            there &= np.isin(walks.person, people)
            gallery = Gallery(
                people.tolist(), people.searchsorted(walks.person[there]), walks.embeddings[there]
            )
            comparer, columns = GaitComparer(gallery, cohort), {p: i for i, p in enumerate(people)}
            for row in np.flatnonzero(~walks.enrolled & (walks.view == view)):
                probe = walks.embeddings[row]
                ratios = calibration.log_ratios(probe, gallery, comparer.compare(probe, Pool()))
                rows.append((ratios, columns.get(walks.person[row], -1), walks.condition[row]))
    return Trials(*map(np.array, zip(*rows, strict=True)))
