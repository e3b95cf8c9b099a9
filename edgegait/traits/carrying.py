"""What a walker carries, from the gait network's head for it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from edgegait.events import Trait
from edgegait.gait.embedding import CycleFeatures
from edgegait.gait.network import LOADS

_SURE = 0.8


def carrying(cycles: Sequence[CycleFeatures]) -> Trait | None:
    """Returns None when it is unsure, or the model has no such head."""
    if not cycles or not len(chances := np.mean([c.loads * c.quality for c in cycles], axis=0)):
        return None
    load = Trait(LOADS[chances.argmax()], round(float(chances.max()), 2), "probability")
    return load if load.value >= _SURE else None
