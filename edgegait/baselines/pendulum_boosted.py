"""The variant of `pendulum` that boosts decision stumps for each person."""

from __future__ import annotations

import numpy as np
from sklearn.ensemble import AdaBoostClassifier

from edgegait.baselines.method import GaitMethod
from edgegait.baselines.pendulum import leg_spectrum
from edgegait.compute.arrays import Floats

_STUMPS = 25


class PendulumBoosted(GaitMethod):
    fewest_people = 2
    describe = staticmethod(leg_spectrum)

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
