"""All that recognition keeps of a walk, as one numpy record."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgegait.compute.arrays import Floats, unit
from edgegait.gait.period import LONGEST_SIDE_ON_MS, SHORTEST_CYCLE_MS
from edgegait.vision import fingerprint

STRIPS, PER_STRIP = 16, 32  # The network describes each horizontal strip of the body.
_CADENCE_WEIGHT = 0.2
_CADENCE_SPREAD = 0.035  # about how much the log of one person's cycle varies
_CADENCES = np.arange(np.log(SHORTEST_CYCLE_MS), np.log(LONGEST_SIDE_ON_MS), _CADENCE_SPREAD)
_FIELDS = {
    "vector": (STRIPS * PER_STRIP,),  # of unit length
    "log_period": (),  # of a cycle, in seconds
    "side_on": (),  # from about 0 for a walk seen head-on to 1 from the side
    "quality": (),  # the probability that the outlines are unspoilt
    "cycles": (),
    "place": (3,),  # the mean column and row of the feet, and the height, in pixels
    "growth": (2, 3),  # the steps' scatter about `place`, for regressing height on column and row
    "step": (),  # how far the feet move in the picture with each step, in body heights
    "scene": (fingerprint.SIZE,),
}
EMBEDDING = np.dtype([(name, "f4", shape) for name, shape in _FIELDS.items()])
PACKED = np.dtype([(name, "<f2", shape) for name, shape in _FIELDS.items()])
LAYOUT = 3  # Stored embeddings are made again when this number changes.
Embedding = NDArray[Any]  # one record of EMBEDDING, or an array of them


class CycleFeatures(NamedTuple):
    vector: Floats
    period_ms: int
    side_on: float
    quality: float
    places: Floats  # (2, 3): as an embedding's `place`, for each of the two steps
    loads: Floats  # the probability of each of LOADS; empty if the model has no head for them


def embedding_of(cycles: Sequence[CycleFeatures], scene: Floats = fingerprint.UNKNOWN) -> Embedding:
    """Cycles count by their quality."""
    vectors, periods, side_on, quality, steps, _ = map(np.array, zip(*cycles, strict=True))
    weights = (quality + 0.01) / (quality + 0.01).sum()
    place = weights @ steps.mean(axis=1)
    offsets = ((steps - place) / place[2]).reshape(-1, 3)
    strides = np.linalg.norm(steps[:, 1, :2] - steps[:, 0, :2], axis=1) / steps[..., 2].mean(axis=1)
    fields = (
        unit(weights @ vectors),
        weights @ np.log(periods / 1000),
        weights @ side_on,
        weights @ quality,
        len(cycles),
        place,
        offsets[:, :2].T @ offsets,
        weights @ strides,
        scene,
    )
    return np.array(fields, EMBEDDING)


def cosine_vector(cycles: Sequence[CycleFeatures]) -> Floats:
    """The network's vector and a code for the cadence, for callers who compare by cosine alone."""
    periods = np.log([cycle.period_ms for cycle in cycles])[:, None]
    codes = unit(np.exp(-(((periods - _CADENCES) / _CADENCE_SPREAD) ** 2) / 2))
    rows = np.hstack([[cycle.vector for cycle in cycles], _CADENCE_WEIGHT * codes])
    return unit(rows.mean(axis=0)).astype(np.float32)
