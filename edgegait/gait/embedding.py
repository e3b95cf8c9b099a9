"""A walk as one row of numbers.

First comes a unit vector: the network's numbers for each horizontal strip of the body, then a code
for the cadence. Last is the legs' mean spread, from about 300 seen head-on to 900 seen side-on.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from edgegait.compute.arrays import Floats, unit
from edgegait.gait.period import LONGEST_SIDE_ON_MS, SHORTEST_CYCLE_MS

STRIPS = 16
_CADENCE_WEIGHT = 0.2
CADENCE_SHARE = _CADENCE_WEIGHT**2 / (1 + _CADENCE_WEIGHT**2)  # of a cosine
_CADENCE_SPREAD = 0.035  # in logs: about how much one person's cycles differ
_CADENCES = np.arange(np.log(SHORTEST_CYCLE_MS), np.log(LONGEST_SIDE_ON_MS), _CADENCE_SPREAD)


def embedding_of(shape: Floats, period_ms: int, spread: float) -> Floats:
    """Similar periods get similar codes. Templates have lost the cycle's length."""
    cadence = unit(np.exp(-(((np.log(period_ms) - _CADENCES) / _CADENCE_SPREAD) ** 2) / 2))
    return np.append(unit(np.append(shape, _CADENCE_WEIGHT * cadence)), spread).astype(np.float32)


def merged(embeddings: Sequence[Floats]) -> Floats:
    """One signature for a walk, from those of its cycles."""
    total: Floats = np.mean(embeddings, axis=0)
    total[:-1] = unit(total[:-1])
    return total


def vector_of(embeddings: Floats) -> Floats:
    return embeddings[..., :-1]


def shape_of(embeddings: Floats) -> Floats:
    return embeddings[..., : -1 - len(_CADENCES)]


def strips_of(embeddings: Floats) -> Floats:
    """(STRIPS, walks, numbers), each a unit vector."""
    shapes = shape_of(np.atleast_2d(embeddings))
    return unit(shapes.reshape(len(shapes), STRIPS, -1)).swapaxes(0, 1)


def cadence_of(embeddings: Floats) -> Floats:
    return embeddings[..., -1 - len(_CADENCES) : -1]


def spread_of(embeddings: Floats) -> Floats:
    return embeddings[..., -1]
