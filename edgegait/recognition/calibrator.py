"""A small fitted function from the features of a comparison to a log-likelihood ratio."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from msgspec import Struct

from edgegait.compute.arrays import Floats


class Calibrator(Struct, frozen=True, dict=True):
    """One hidden layer of tanh units, so its ratio is bounded. `lab/calibration` fits it.

    Its weights from similarities are positive, so a better match never gives a lower ratio.
    """

    hidden: list[list[float]]  # a row for each feature, and a last one of biases
    output: list[float]  # a weight for each unit, and a bias

    @cached_property
    def _layers(self) -> tuple[Floats, Floats]:
        return np.array(self.hidden), np.array(self.output)

    def __call__(self, features: Floats) -> Floats:
        hidden, output = self._layers
        return np.asarray(np.tanh(features @ hidden[:-1] + hidden[-1]) @ output[:-1] + output[-1])
