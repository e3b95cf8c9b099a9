"""Stands a cycle's silhouettes upright when the camera leans them.

A rolled camera leans everybody one way, and one that looks down leans a body more the further it is
to the side. A slight, steady lean is the walker's own, and is kept.
"""

from __future__ import annotations

import numpy as np

from edgegait.compute.arrays import Image, Integers, exact_product
from edgegait.gait.cycles import Cycle
from edgegait.gait.period import ONE, THUMBNAIL_SHAPE
from edgegait.gait.silhouette import HEIGHT, WIDTH

_OWN_LEAN, _CAMERAS_LEAN = 26, 40  # in 256ths of a column for each row
_LEAST_DRIFT = 45  # the same, from the start of a cycle to its end
_ROWS, _COLUMNS = (
    2 * np.indices(THUMBNAIL_SHAPE) + 1 - np.array(THUMBNAIL_SHAPE)[:, None, None]
).reshape(2, -1)
_MOMENTS = np.stack([np.ones_like(_ROWS), _ROWS, _COLUMNS, _ROWS * _ROWS, _ROWS * _COLUMNS], axis=1)
_FROM_MIDDLE = np.arange(HEIGHT) - HEIGHT * 15 // 32  # the row of a body's centre of mass


def upright(cycle: Cycle) -> Image:
    mass, rows, columns, squares, products = exact_product(cycle.thumbnails, _MOMENTS).T
    leans = ONE * (products * mass - rows * columns) // (squares * mass - rows * rows + 1)
    # A walker's own sway repeats with each step, so the two steps' difference is the camera's.
    middle = (len(leans) + 1) // 2
    first, second = (int(half.sum()) // len(half) for half in (leans[:middle], leans[middle:]))
    mean, drift = (first + second) // 2, 2 * (second - first)
    is_drifting = abs(drift) >= _LEAST_DRIFT
    excess = min(max(abs(mean) - _OWN_LEAN, 0), _CAMERAS_LEAN - _OWN_LEAN)
    if not (is_drifting or excess):
        return cycle.silhouettes
    steady = mean if is_drifting else mean * excess // (_CAMERAS_LEAN - _OWN_LEAN)
    elapsed = 2 * (cycle.times - cycle.times[0]) - np.ptp(cycle.times)
    shears = steady + is_drifting * drift * elapsed // (2 * np.ptp(cycle.times))
    silhouettes = _sheared(cycle.silhouettes, shears[:, None] * _FROM_MIDDLE)
    if is_drifting:
        return silhouettes
    # A steady lean comes from a roll, which a second shear turns into a rotation.
    tilts = -shears[:, None] * (np.arange(WIDTH) - WIDTH // 2)
    return _sheared(silhouettes.swapaxes(1, 2), tilts).swapaxes(1, 2)


def _sheared(pictures: Image, shifts: Integers) -> Image:
    """Move each row of each picture by its shift, which is in 256ths of a pixel."""
    width = pictures.shape[2]
    sources = np.arange(width) + (shifts[..., None] + ONE // 2) // ONE
    moved = np.take_along_axis(pictures, sources.clip(0, width - 1), axis=2)
    return np.asarray(moved * ((sources >= 0) & (sources < width)))
