"""Kewatkar and Kathle (2012): the leg as a pendulum, and the Fourier series of its angles."""

from __future__ import annotations

import numpy as np

from edgegait.baselines.method import Nearest
from edgegait.compute.arrays import Floats
from edgegait.gait.cycles import Cycle
from edgegait.traits.body import PHASES, fit_legs, one_leg
from edgegait.traits.measures import angles

_HARMONICS = 4


def leg_spectrum(cycle: Cycle) -> Floats:
    """The complex harmonics and the means of the thigh's and the knee's angles."""
    spectrum = (
        np.fft.rfft(angles(one_leg(fit_legs(cycle)))[:, :2], axis=0)[: _HARMONICS + 1] / PHASES
    )
    return np.append([spectrum[1:].real, spectrum[1:].imag], spectrum[0].real)


class Pendulum(Nearest):
    describe = staticmethod(leg_spectrum)
