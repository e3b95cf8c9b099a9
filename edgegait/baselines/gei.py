"""Vaidya and Shah (2014): the direct distance between gait energy images."""

from __future__ import annotations

import numpy as np

from edgegait.baselines.method import Nearest
from edgegait.compute.arrays import Floats
from edgegait.gait.cycles import Cycle
from edgegait.gait.templates import phase_templates


def energy_image(cycle: Cycle) -> Floats:
    """The mean silhouette over a cycle, from 0 to 1."""
    return np.asarray(phase_templates(cycle).mean(axis=2, dtype=np.float32) / 255)


class Gei(Nearest):
    describe = staticmethod(energy_image)

    def _learn(self, rows: Floats) -> None:
        pass

    def _embed(self, rows: Floats) -> Floats:
        return rows.reshape(len(rows), -1)
