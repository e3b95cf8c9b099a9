"""Embedded walks of labelled people, and the open-set trials that can be made of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgegait.arrays import Floats, Integers
from edgegait.gait.cycles import cycles_of
from edgegait.lab.datasets import FPS, CasiaWalk
from edgegait.matchers.cohort import Cohort
from edgegait.matchers.network import GaitModel

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Embedded:
    """One row a walk. A walk without a cycle has a vector of zeros, and so matches nobody."""

    person: Integers
    condition: NDArray[np.str_]
    view: Integers
    enrolled: Flags  # the gallery; the rest are probes
    vectors: Floats

    @classmethod
    def of(cls, rows: Iterable[tuple[int, str, int, bool, Floats | None]]) -> Embedded:
        person, condition, view, enrolled, vectors = zip(*rows, strict=True)
        nothing = next(vector * 0 for vector in vectors if vector is not None)
        filled = [nothing if vector is None else vector for vector in vectors]
        return cls(*map(np.array, (person, condition, view, enrolled, filled)))

    def cosines(self, probes: Flags, gallery: Flags) -> tuple[Floats, Integers]:
        """Each probe's best cosine with each of the gallery's people, and who those are."""
        people = np.unique(self.person[gallery])
        scores = self.vectors[probes] @ self.vectors[gallery].T
        return np.stack(
            [scores[:, self.person[gallery] == p].max(axis=1) for p in people], 1
        ), people


def embed_casia(
    model: GaitModel, walks: Iterable[CasiaWalk], *, every: int = 1, one_cycle: bool = False
) -> Embedded:
    """The gallery is always whole; probes may be cut to every nth frame, or to one cycle."""

    def vector(walk: CasiaWalk) -> Floats | None:
        if walk.in_gallery or not one_cycle:
            step = 1 if walk.in_gallery else every
            return model.embed(walk.masks[::step], FPS / step)
        cycles = cycles_of(walk.masks, FPS, None)
        return model.embed_cycles(cycles[len(cycles) // 2 :][:1])

    return Embedded.of((w.person, w.condition, w.view, w.in_gallery, vector(w)) for w in walks)


@dataclass(frozen=True)
class Trials:
    plain: Floats  # (probes, roster)
    cosines: Floats  # after the cohort's discount
    truth: Integers  # each probe's column, or -1 for a stranger
    condition: NDArray[np.str_]

    @property
    def is_stranger(self) -> Flags:
        return self.truth < 0

    @property
    def is_first(self) -> Flags:
        first: Flags = self.cosines.argmax(axis=1) == self.truth
        return first


def random_trials(
    walks: Embedded, cohort: Cohort, size: int, rosters: int, *, other_view: bool = False
) -> Trials:
    """Every probe against so many random rosters of one size, enrolled at its view or another."""
    rng, views = np.random.default_rng(size), np.unique(walks.view)

    def parts() -> Iterator[tuple[Floats, Floats, Integers, NDArray[np.str_]]]:
        for view in views:
            probes = ~walks.enrolled & (walks.view == view)
            for _ in range(rosters):
                seen = rng.choice(views[views != view]) if other_view else view
                cosines, people = walks.cosines(probes, walks.enrolled & (walks.view == seen))
                chosen = rng.choice(len(people), size, replace=False)
                same = walks.person[probes, None] == people[chosen]
                truth = np.where(same.any(axis=1), same.argmax(axis=1), -1)
                discounted = cohort.discounted(cosines[:, chosen], walks.vectors[probes])
                yield cosines[:, chosen], discounted, truth, walks.condition[probes]

    return Trials(*map(np.concatenate, zip(*parts(), strict=True)))
