"""Kewatkar and Kathle (2012): the outer contour's widths, and an HMM for each person."""

from __future__ import annotations

import logging

import numpy as np
from hmmlearn.hmm import GaussianHMM
from sklearn.decomposition import PCA

from edgegait.baselines.method import GaitMethod
from edgegait.compute.arrays import Floats
from edgegait.gait.cycles import Cycle
from edgegait.gait.period import ONE, interpolation

_MOMENTS, STATES, _COMPONENTS = 16, 5, 15
logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # It warns about every small roster.


class WidthHmm(GaitMethod):
    @staticmethod
    def describe(cycle: Cycle) -> Floats:
        """The outer contour's width (moments, rows) at evenly spaced moments of the cycle."""
        coverage = cycle.silhouettes / 255
        sides = (
            np.maximum.accumulate(coverage, axis=2),
            np.maximum.accumulate(coverage[..., ::-1], axis=2)[..., ::-1],
        )
        moments = cycle.start_ms + np.arange(_MOMENTS) * cycle.period.ms // _MOMENTS
        return np.asarray(
            interpolation(cycle.times, moments) @ np.minimum(*sides).sum(axis=2) / ONE
        )

    def _fit(self, rows: Floats) -> None:
        self._pca = PCA(_COMPONENTS, whiten=True, random_state=0).fit(np.concatenate(rows))
        onward = (np.eye(STATES) + np.roll(np.eye(STATES), 1, axis=1)) / 2
        self._models = []
        for person in range(self.people):
            own = self._observed(rows[self._owners == person])
            model = GaussianHMM(
                STATES, covars_prior=2, covars_weight=4, n_iter=6, params="tmc", init_params="c"
            )
            # The states start as the stances of one step, in order. The first principal component
            # shows where that step begins.
            steps = np.concatenate(
                [np.roll(c, -c[:, 0].argmax(), 0)[: _MOMENTS // 2][None] for c in own]
            )
            model.means_ = np.array([s.mean(axis=(0, 1)) for s in np.array_split(steps, STATES, 1)])
            model.startprob_, model.transmat_, model.transmat_prior = (
                np.full(STATES, 1 / STATES),
                onward,
                1 + onward,
            )
            self._models.append(model.fit(np.concatenate(own), [_MOMENTS] * len(own)))

    def _observed(self, rows: Floats) -> Floats:
        return np.asarray(
            self._pca.transform(np.concatenate(rows)).reshape(len(rows), _MOMENTS, -1)
        )

    def _scores(self, rows: Floats) -> Floats:
        observed = self._observed(rows)
        return np.column_stack([_log_likelihoods(m, observed) / _MOMENTS for m in self._models])


def _log_likelihoods(model: GaussianHMM, sequences: Floats) -> Floats:
    """The forward algorithm on all sequences at once; hmmlearn takes them one by one."""
    variances = model.covars_.diagonal(0, 1, 2)
    fits = sequences**2 @ (1 / variances).T - 2 * sequences @ (model.means_ / variances).T
    fits = -0.5 * (fits + (model.means_**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1))
    chances, total = model.startprob_, np.zeros(len(sequences))
    for fit in fits.swapaxes(0, 1):
        best = fit.max(axis=1, keepdims=True)
        chances = chances * np.exp(fit - best) + 1e-300
        sums = chances.sum(axis=1, keepdims=True)
        chances, total = chances / sums @ model.transmat_, total + (np.log(sums) + best)[:, 0]
    return total
