"""Kewatkar and Kathle (2012): the leg as a pendulum, and the Fourier signature of its angles."""

from __future__ import annotations

import numpy as np
from sklearn.ensemble import AdaBoostClassifier

from edgegait.arrays import Floats
from edgegait.gait.cycles import Cycle
from edgegait.matchers.papers.method import GaitMethod, Nearest
from edgegait.traits.body import PHASES, fit_legs, one_leg
from edgegait.traits.measures import angles

_HARMONICS, _STUMPS = 4, 25


def signature(cycle: Cycle) -> Floats:
    """The size and phase of each harmonic of the thigh and the knee."""
    spectrum = (
        np.fft.rfft(angles(one_leg(fit_legs(cycle)))[:, :2], axis=0)[: _HARMONICS + 1] / PHASES
    )
    return np.append([spectrum[1:].real, spectrum[1:].imag], spectrum[0].real)


class Pendulum(Nearest):
    describe = staticmethod(signature)


class BoostedPendulum(GaitMethod):
    fewest_people = 2
    describe = staticmethod(signature)

    def _fit(self, rows: Floats) -> None:
        self._boosted = []
        for person in range(self.people):
            is_own = self._owners == person
            weights = 1 / np.bincount(is_own)[is_own.astype(int)]
            self._boosted.append(
                AdaBoostClassifier(n_estimators=_STUMPS, random_state=0).fit(rows, is_own, weights)
            )

    def _scores(self, rows: Floats) -> Floats:
        return np.column_stack([boosted.decision_function(rows) for boosted in self._boosted])
