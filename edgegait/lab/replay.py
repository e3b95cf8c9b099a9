"""A rendered body that moves as a recorded person did."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgegait.baselines.markers import Markers
from edgegait.compute.arrays import Floats
from edgegait.synthetic.body import Body
from edgegait.synthetic.figure import PLAIN, Outfit, Solid, dress

_LEAD_IN_S = 0.4
_HEAD_SHARE = 0.935  # of the stature, at the middle of the head


@dataclass(frozen=True)
class Replay:
    """A recorded walk across the view at `distance_m`. Each joint of `dress` needs a marker."""

    markers: Markers
    distance_m: float = 4.5
    outfit: Outfit = PLAIN

    @property
    def end_s(self) -> float:
        return _LEAD_IN_S + float(self.markers.seconds[-1])

    @cached_property
    def body(self) -> Body:
        return Body(height_m=float(np.median(self.markers["head"][:, 1])) / _HEAD_SHARE)

    def solids(self, seconds: float) -> list[Solid]:
        if not _LEAD_IN_S <= seconds <= self.end_s:
            return []
        at = dict(
            zip(
                self.markers.names,
                self.markers.at(np.array([seconds - _LEAD_IN_S]))[0],
                strict=True,
            )
        )
        for side in "lr":
            ankle, toe = at[f"ankle_{side}"], at[f"toe_{side}"]
            at[f"heel_{side}"] = ankle - 0.2 * (toe - ankle) - np.array([0, 0.04, 0])
        middle = self.markers["pelvis"][[0, -1]].mean(axis=0)
        place: Floats = np.array([-middle[2], 0, self.distance_m - middle[0]])
        return [(m, points[:, ::-1] + place) for m, points in dress(self.body, self.outfit, at)]
