"""Sinha et al. (2013): geometric measures, a genetic choice of them, a network and a codebook."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pywt
from scipy import fft
from sklearn.cluster import KMeans
from sklearn.neural_network import MLPClassifier

from edgegait.baselines.method import GaitMethod, spread_within, squared_distances
from edgegait.compute.arrays import Floats, Integers
from edgegait.gait.cycles import Cycle
from edgegait.traits.body import fit_legs, one_leg
from edgegait.traits.measures import angles, measures

_KEPT = (40, 30)  # the DCT coefficients that the filter keeps
_POPULATION, GENERATIONS, _MUTATION = 24, 20, 0.03
_CODEWORDS = 4


def _parameters(signal: Floats) -> list[float]:
    centred = signal - signal.mean()
    power = np.abs(np.fft.rfft(centred))[1:3] ** 2
    coarse, detail = pywt.dwt(centred, "bior2.2", "periodization")  # the 5/3 lifting scheme
    later = centred @ np.roll(centred, len(signal) // 8) / (centred @ centred + 1e-9)
    return [
        signal.mean(),
        np.median(signal),
        signal.std(),
        signal.min(),
        signal.max(),
        *np.sqrt(power),
        later,
        coarse.std(),
        detail.std(),
    ]


def evolve(rows: Floats, owners: Integers) -> Floats:
    """Evolve a mask of the columns that best put each row nearest to its own person's mean."""
    rng, size = np.random.default_rng(0), rows.shape[1]
    means = np.array([rows[owners == owner].mean(axis=0) for owner in range(owners[-1] + 1)])
    apart = (rows[:, None] - means) ** 2

    def fitness(choices: Floats) -> Floats:
        fits = -0.5 * apart @ choices.T / np.sqrt(choices.sum(axis=1) + 1)
        return np.asarray(
            (fits[np.arange(len(rows)), owners] - np.logaddexp.reduce(fits, axis=1)).mean(axis=0)
        )

    choices = rng.random((_POPULATION, size)) < 0.6
    for _ in range(GENERATIONS):
        fittest = choices[np.argsort(-fitness(choices))[: _POPULATION // 2]]
        children = np.where(rng.random(fittest.shape) < 0.5, fittest, rng.permutation(fittest))
        choices = np.vstack([fittest, children ^ (rng.random(children.shape) < _MUTATION)])
    return np.asarray(choices[fitness(choices).argmax()])


class NeuroGenetic(GaitMethod):
    fewest_people = 2

    @staticmethod
    def describe(cycle: Cycle) -> Floats:
        low = fft.dctn(cycle.silhouettes, axes=(1, 2), norm="ortho")[:, : _KEPT[0], : _KEPT[1]]
        filtered = fft.idctn(low, s=cycle.silhouettes.shape[1:], axes=(1, 2), norm="ortho")
        legs = fit_legs(replace(cycle, silhouettes=filtered.clip(0, 255).astype(np.uint8)))
        leg, step = one_leg(legs), np.abs((legs.joints[:, 0, 2] - legs.joints[:, 1, 2]).real)
        signals = np.array(
            [angles(leg)[:, 2] / 100, step, (leg[:, 1] - leg[:, 2]).imag, legs.head.real]
        )
        eigenvalues = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(signals))))
        parameters = [number for signal in signals for number in _parameters(signal)]
        return np.array([*parameters, *eigenvalues, *measures(legs).values(), cycle.period.ms])

    def _fit(self, rows: Floats) -> None:
        self._mean, self._scale = rows.mean(axis=0), spread_within(rows, self._owners)
        self._chosen = evolve((rows - self._mean) / self._scale, self._owners)
        rows = self._standard(rows)
        self._network = MLPClassifier(
            [64], alpha=1, solver="lbfgs", max_iter=60, random_state=0
        ).fit(rows, self._owners)
        groups = (rows[self._owners == person] for person in range(self.people))
        self._books = [
            KMeans(min(_CODEWORDS, len(own)), n_init=1, random_state=0).fit(own).cluster_centers_
            for own in groups
        ]
        # A codeword that lies far from other people's is more distinctive, so it weighs more.
        self._weights = [
            1
            / (1 / (_apart(book, np.vstack(self._books[:i] + self._books[i + 1 :])) + 1e-6)).mean(
                axis=1
            )
            for i, book in enumerate(self._books)
        ]

    def _standard(self, rows: Floats) -> Floats:
        return np.asarray(((rows - self._mean) / self._scale)[:, self._chosen])

    def _scores(self, rows: Floats) -> Floats:
        """The network ranks the enrolled people, and the codebook gives strangers low scores."""
        rows = self._standard(rows)
        pairs = zip(self._books, self._weights, strict=True)
        similarity = np.column_stack(
            [(weights / (_apart(rows, book) + 0.1)).max(axis=1) for book, weights in pairs]
        )
        return np.asarray(
            np.log(similarity) + 0.1 * np.log(self._network.predict_proba(rows) + 1e-6)
        )


def _apart(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.sqrt(squared_distances(a, b) / a.shape[1]))
