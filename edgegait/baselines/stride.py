"""Surendar's (2017) baseline: static measures of the body, with those of its stride."""

from __future__ import annotations

import numpy as np

from edgegait.baselines.method import Nearest
from edgegait.compute.arrays import Floats
from edgegait.gait.cycles import Cycle
from edgegait.gait.period import leg_spread
from edgegait.gait.templates import phase_templates

# the top row of each body part, from head to feet
_PARTS = np.array([0, 8, 12, 18, 26, 34, 46, 58])


class Stride(Nearest):
    @staticmethod
    def describe(cycle: Cycle) -> Floats:
        templates = phase_templates(cycle) / 255
        widths = np.add.reduceat(templates.sum(axis=1), _PARTS).min(axis=1)
        crotch = templates[28:48, 20:24, 0].mean(axis=1).sum()  # how far the legs stay joined
        spreads = leg_spread(cycle.thumbnails)
        return np.array([*widths, crotch, spreads.max(), spreads.min(), cycle.period.ms])
