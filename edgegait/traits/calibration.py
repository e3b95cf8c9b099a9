"""Finds a camera's height, tilt and field of view from one person of known height."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from statistics import median

import numpy as np

from edgegait.errors import InputError
from edgegait.gait.walk import Walk
from edgegait.traits.ground import Path, path_of
from edgegait.traits.tempo import cycle_s
from edgegait.vision.camera import Pinhole, other_fov

HOW = "walk at one steady pace toward the camera, away from it, and across its view"
_TILTS, _FOVS = (-10, 65), (12, 130)
_MOST_WALKS, _GRID, _REFINEMENTS = 12, 9, 5
# These are the relative deviations that remain with a correct calibration.
_HEIGHT_SPREAD, _SPEED_SPREAD = 0.015, 0.03
_WORST_MISFIT = 12


@dataclass(frozen=True)
class _Fit:
    misfit: float
    camera: Pinhole
    paths: list[Path]


def calibrate(walks: list[Walk], height_m: float, fov_deg: float | None = None) -> Pinhole:
    """Find the camera that gives the walker a constant height and the same speed on every walk.

    `fov_deg` is the horizontal field of view.
    """
    if not 0.8 <= height_m <= 2.3:
        raise InputError("give the walker's height in metres, with shoes: 0.8 to 2.3")
    if fov_deg is not None and not _FOVS[0] <= fov_deg <= _FOVS[1]:
        raise InputError(f"the field of view must be {_FOVS[0]} to {_FOVS[1]} degrees")
    timed = [
        (w, cycle_s(w, median(c.period.ms for c in cycles) / 1000))
        for w in walks
        if (cycles := w.cycles())
    ]
    if not timed:
        raise InputError(f"no whole walk was seen; {HOW}")
    view = timed[0][0].view
    if any(walk.view != view for walk, _ in timed):
        raise InputError("the clips differ in size; give only this camera's")

    def fit(tilt: float, fov: float) -> _Fit:
        upright = other_fov(fov, view.height / view.width)
        unit = Pinhole(1, tilt, upright, (view.width, view.height))
        paths = [p for walk, cycle in timed[:_MOST_WALKS] if (p := path_of(walk, unit, cycle))]
        if len(paths) < len(timed[:_MOST_WALKS]) or min(p.heights.min() for p in paths) <= 0:
            return _Fit(np.inf, unit, [])
        heights = np.concatenate([p.heights[p.is_usual] for p in paths])
        speeds = [p.speed_m_s for p in paths]
        misfit = (
            np.var(np.log(heights)) / _HEIGHT_SPREAD**2 + np.var(np.log(speeds)) / _SPEED_SPREAD**2
        )
        scale = height_m / np.mean([p.height_m for p in paths])
        return _Fit(float(misfit), Pinhole(float(scale), tilt, upright, unit.size), paths)

    tilts, fovs = np.linspace(*_TILTS, 3 * _GRID), np.linspace(*_FOVS, 2 * _GRID)
    for _ in range(_REFINEMENTS):
        fits = {
            pair: fit(*pair)
            for pair in product(tilts.tolist(), [fov_deg] if fov_deg else fovs.tolist())
        }
        tilt, fov = min(fits, key=lambda pair: fits[pair].misfit)
        best, around = fits[tilt, fov], np.linspace(-2, 2, _GRID)
        tilts, fovs = (
            (tilt + around * np.diff(tilts).max()).clip(*_TILTS),
            (fov + around * np.diff(fovs).max()).clip(*_FOVS),
        )
    _check(best, knows_fov=bool(fov_deg))
    return best.camera


def _check(best: _Fit, *, knows_fov: bool) -> None:
    if best.misfit > _WORST_MISFIT:
        raise InputError(f"the walks do not fit one person on level ground; {HOW}")
    distances = np.concatenate([path.places.imag for path in best.paths])
    if np.quantile(distances, 0.95) < 1.3 * np.quantile(distances, 0.05):
        raise InputError(f"the walks are all at one distance; {HOW}")
    headings = [abs(np.sin(np.angle(path.places[-1] - path.places[0]))) for path in best.paths]
    if not knows_fov and not (min(headings) < 0.5 and max(headings) > 0.8):
        raise InputError(f"the walks all go one way; give the field of view, or {HOW}")
