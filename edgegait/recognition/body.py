"""Compares height and step length in pixels, between walks from one unmoved camera."""

from __future__ import annotations

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.gait.embedding import Embedding
from edgegait.recognition.gallery import Gallery
from edgegait.vision.fingerprint import is_same_view

SIMILARITIES = 2
# A body grows as its feet move down the picture, by its height over the camera's for each row.
# Walks that come nearer show this slope, and others leave it at the prior.
_USUAL_SLOPE, _SLOPE_SPREAD = 0.85, 0.35
_NOISE = 0.012  # of a measured height, in body heights
_ACROSS = 0.015  # the further noise for each body height to the side, from lens and ground


def compare_bodies(probe: Embedding, gallery: Gallery) -> tuple[Floats, Floats]:
    """Which people have a walk from the probe's view, and the features for each of those."""
    walks, place = gallery.rows, probe["place"]
    across, down, taller = ((place - walks["place"]) * 2 / (place[2] + walks["place"][:, 2:])).T
    rise, run = (walks["growth"] + probe["growth"]).T
    prior = (_NOISE / _SLOPE_SPREAD) ** 2
    error = taller - down * (rise + prior * _USUAL_SLOPE) / (run + prior)
    variance = _NOISE**2 * (1 + down**2 / (run + prior)) + (_ACROSS * across) ** 2
    weights = is_same_view(walks["scene"], probe["scene"]) * walks["quality"] / variance
    totals = gallery.total(weights)
    has_walk = totals > 0

    def mean(values: Floats) -> Floats:
        return np.asarray(gallery.total(weights * values)[has_walk] / totals[has_walk])

    stride = np.log((probe["step"] + 0.01) / (walks["step"] + 0.01))
    columns = (
        -np.abs(mean(error)).clip(0, 0.2),
        -np.abs(mean(stride)).clip(0, 0.5),
        np.sqrt(mean(variance)).clip(0, 0.1),
        mean(np.abs(down)).clip(0, 0.5),
        np.full(has_walk.sum(), probe["side_on"]),
        np.full(has_walk.sum(), probe["quality"]),
    )
    return has_walk, np.array(columns).T
