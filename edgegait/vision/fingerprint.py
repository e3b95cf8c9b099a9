"""A hash of where a background's edges lie, which shows whether a camera has been moved.

It is a random projection to a few numbers, from which no picture can be recovered.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image

SIZE = 128
_GRID, _BORDER = (80, 60), 4
_CELLS = (_GRID[0] - 2 * _BORDER) * (_GRID[1] - 2 * _BORDER)
# Fingerprints are stored, so the projection comes from numpy's frozen generator.
_BUCKETS, _SIGNS = np.divmod(np.random.RandomState(0).randint(2 * SIZE, size=_CELLS), 2)
_SAME_COSINE = 0.75
_NOISE = 0.03  # the squared distance that sensor noise puts between two blank scenes
UNKNOWN = np.full(SIZE, np.nan, np.float32)


def fingerprint(background: Image) -> Floats:
    small = cv2.resize(cv2.extractChannel(background, 1), _GRID, interpolation=cv2.INTER_AREA)
    slopes = np.hypot(cv2.Sobel(small, cv2.CV_32F, 1, 0), cv2.Sobel(small, cv2.CV_32F, 0, 1))
    edges = np.log1p(slopes / 12)  # The logarithm makes the light's strength hardly matter.
    edges = (edges - cv2.blur(edges, (7, 7)))[_BORDER:-_BORDER, _BORDER:-_BORDER].ravel()
    return np.asarray(
        np.bincount(_BUCKETS, edges * (2 * _SIGNS - 1), SIZE) / _CELLS**0.5, np.float32
    )


def is_same_view(a: Floats, b: Floats) -> Any:
    """Whether fingerprints are surely from one unmoved camera. Either may hold several rows."""
    power = np.square(a).sum(axis=-1) + np.square(b).sum(axis=-1)
    return np.square(a - b).sum(axis=-1) < (1 - _SAME_COSINE) * power + _NOISE
