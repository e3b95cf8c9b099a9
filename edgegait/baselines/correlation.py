"""Surendar's (2017) baseline: the correlation of silhouettes over a cycle, at the best shift."""

from __future__ import annotations

import numpy as np

from edgegait.baselines.method import GaitMethod
from edgegait.compute.arrays import Floats, halved
from edgegait.gait.cycles import Cycle
from edgegait.gait.templates import PHASES, phase_templates


class Correlation(GaitMethod):
    ceiling = 1

    @staticmethod
    def describe(cycle: Cycle) -> Floats:
        pictures = np.moveaxis(phase_templates(cycle), 2, 0).copy()
        return np.array([halved(picture).ravel() for picture in pictures], np.float32) / 255

    def _fit(self, rows: Floats) -> None:
        self._gallery = rows.transpose(1, 2, 0).copy()

    def _scores(self, rows: Floats) -> Floats:
        probes, shifts = rows.swapaxes(0, 1), []
        # Templates start at a step, but it may be a step of either foot.
        for shift in 0, PHASES // 2:
            gallery = np.roll(self._gallery, shift, axis=0)
            both = probes @ gallery
            either = (probes**2).sum(axis=2)[..., None] + (gallery**2).sum(axis=1)[:, None] - both
            shifts.append((both / (either + 1e-6)).mean(axis=0))
        return self._by_person(np.max(shifts, axis=0))
