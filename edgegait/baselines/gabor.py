"""Local Gabor features of a gait energy image, as Surendar (2017) reviews them."""

from __future__ import annotations

from functools import cache
from itertools import product

import cv2
import numpy as np
from scipy import fft

from edgegait.baselines.gei import energy_image
from edgegait.compute.arrays import Floats
from edgegait.gait.cycles import Cycle
from edgegait.gait.silhouette import HEIGHT, WIDTH

_WAVELENGTHS, _ORIENTATIONS = 3 * 2 ** (np.arange(5) / 2), np.arange(8) * np.pi / 8
_STRIDE, _REACH = 4, 10
_PADDED = (HEIGHT + 16, WIDTH + 16)


@cache
def _spectra() -> Floats:
    def kernel(wavelength: float, angle: float) -> Floats:
        even, odd = (
            cv2.getGaborKernel((2 * _REACH + 1,) * 2, 0.4 * wavelength, angle, wavelength, 1, phase)
            for phase in (0, np.pi / 2)
        )
        return np.asarray((even - even.mean() + 1j * odd) / wavelength**2)

    return np.asarray(
        fft.fft2([kernel(*pair) for pair in product(_WAVELENGTHS, _ORIENTATIONS)], _PADDED),
        np.complex64,
    )


def gabor_patches(cycle: Cycle) -> Floats:
    """The Gabor magnitudes on a grid (rows, columns, 40): five scales by eight orientations."""
    responses = fft.ifft2(fft.fft2(energy_image(cycle), _PADDED) * _spectra())
    first = _REACH + _STRIDE // 2
    grid = responses[:, first : _REACH + HEIGHT : _STRIDE, first : _REACH + WIDTH : _STRIDE]
    return np.asarray(np.sqrt(np.abs(grid)).transpose(1, 2, 0))
