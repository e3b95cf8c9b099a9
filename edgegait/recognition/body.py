"""Compares height and step length in pixels, between walks from one unmoved camera."""

from __future__ import annotations

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.gait.embedding import Embedding
from edgegait.recognition.gallery import Gallery
from edgegait.vision.fingerprint import is_same_view

SIMILARITIES = 2
_NOISE = 0.01  # of a measured height, in body heights, until the roster shows the camera's own
# A body grows as its feet move down the picture, by its height over the camera's for each row, and
# hardly at all as they move across. These priors on the two slopes hold until walks show them.
_SLOPES, _SLOPE_SPREADS = np.array([0, 0.85]), np.array([0.04, 0.35])
_PRIOR = np.column_stack([np.eye(2), _SLOPES]) * (_NOISE / _SLOPE_SPREADS[:, None]) ** 2


def compare_bodies(probe: Embedding, gallery: Gallery) -> tuple[Floats, Floats]:
    """Which people have a walk from the probe's view, and the features for each of those."""
    walks, place = gallery.rows, probe["place"]
    weights = is_same_view(walks["scene"], probe["scene"]) * walks["quality"]
    growth = gallery.total(weights[:, None, None] * walks["growth"]) + probe["growth"] + _PRIOR
    offsets = (place - walks["place"]) * 2 / (place[2] + walks["place"][:, 2:])
    errors, leverage = _unexplained(offsets, growth[gallery.owners])
    weights = weights / (1 + leverage)
    totals = gallery.total(weights)
    has_walk = totals > 0
    # Each walk counts by its closeness, so one in a hat or with a bad outline spoils nothing.
    closeness = 1 / (np.square(errors.clip(-0.2, 0.2)) + (_NOISE / 2) ** 2)
    stride = _log_walk_ratio(probe) - _log_walk_ratio(walks)
    sums = gallery.total((weights * np.array([closeness, errors, stride, leverage])).T)
    closeness, error, stride, leverage = sums.T / totals.clip(1e-9)
    # How well each person's own walks agree shows how exactly this camera measures.
    scatter = weights @ np.abs(errors - error[gallery.owners]).clip(0, 4 * _NOISE)
    noise = (scatter + _NOISE) / ((totals - 1).clip(0).sum() + 1)
    columns = np.broadcast_arrays(
        np.log1p(closeness),
        -np.abs(stride).clip(0, 0.5),
        np.log(noise),
        np.log1p(leverage),
        probe["side_on"],
        probe["quality"],
    )
    return has_walk, np.array(columns).T[has_walk]


def _log_walk_ratio(walks: Embedding) -> Floats:
    """Step length over cadence, which holds at any pace (Sekiya and Nagasaki, 1998)."""
    return np.asarray(np.log(walks["step"] + 0.01) + walks["log_period"])


def _unexplained(offsets: Floats, growth: Floats) -> tuple[Floats, Floats]:
    """Each change of height, less that which the feet's move explains, and the fit's leverage."""
    moves, taller = offsets[:, :2], offsets[:, 2]
    levers = np.linalg.solve(growth[..., :2], moves[..., None])[..., 0]
    return taller - (levers * growth[..., 2]).sum(axis=1), (levers * moves).sum(axis=1)
