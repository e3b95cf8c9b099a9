"""A walk in metres, from its boxes and a calibrated camera."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.gait.walk import Walk
from edgegait.vision.camera import Pinhole

# A box ends at the nearest shoe, which lies this many body heights before the body's axis.
_NEAR_SHOE = {"across": 0.075, "toward": 0.185, "away": 0.165}
_HEAD_RADIUS, _HEAD_AHEAD = 0.055, 0.02
_MEAN_DIP = 0.026  # A walker is shorter than when standing, and the mask cuts off some hair.
_LEAST_DIP = 0.05  # A ray with less downward slope meets the ground too far away to measure.


@dataclass(frozen=True)
class Path:
    seconds: Floats
    places: Floats  # in metres; the real part is to the right and the imaginary part ahead
    heights: Floats  # the stature that each frame gives
    speed_m_s: float

    @property
    def height_m(self) -> float:
        """The mean stature without outliers. Frames near the camera count for more."""
        return float(np.average(self.heights, weights=self.is_usual / np.abs(self.places) ** 2))

    @property
    def is_usual(self) -> Floats:
        """False for the tenth of the frames whose stature is furthest out, as a cut mask's is."""
        errors = np.abs(self.heights - np.median(self.heights))
        return np.asarray(errors <= np.quantile(errors, 0.9))


def path_of(walk: Walk, camera: Pinhole, cycle_s: float) -> Path | None:
    """The walk's path on the ground, or None if the feet are not on the calibrated ground."""
    left, top, right, bottom = np.array(walk.boxes, float).T
    seconds, middle = np.array(walk.times) / 1000, (left + right) / 2
    # The centroid is used because perspective leans the body and shifts the box's middle.
    aside = camera.slopes(*walk.centres)[0]
    to_head, to_feet = camera.slopes(middle, top)[1], camera.slopes(middle, bottom)[1]
    if to_feet.max() > -_LEAST_DIP:
        return None
    shoe = camera.height_m / -to_feet
    ends = (shoe * (aside + 1j))[[0, -1]]
    nearing = -math.sin(np.angle(ends[1] - ends[0]))
    along = _NEAR_SHOE["toward" if nearing > 0 else "away"]
    before = math.hypot(along * nearing, _NEAR_SHOE["across"] * math.sqrt(1 - nearing**2))
    # The top of the box is a tangent to the skull, taken as a sphere, so it misses the crown.
    skull = 1 - _MEAN_DIP + _HEAD_RADIUS * (np.hypot(1, to_head) - 1)
    heights = (camera.height_m + to_head * shoe) / (
        skull - to_head * (before - _HEAD_AHEAD * nearing)
    )
    places = (shoe + before * np.median(heights)) * (aside + 1j)
    return Path(seconds, places, heights, speed_of(seconds, places, cycle_s))


def speed_of(seconds: Floats, places: Floats, cycle_s: float) -> float:
    """The speed over whole steps, so that the swing of the limbs cancels out."""
    span = cycle_s if seconds[-1] - seconds[0] > 1.4 * cycle_s else cycle_s / 2
    early = seconds + span <= seconds[-1]
    moved = np.abs(np.interp(seconds[early] + span, seconds, places) - places[early])
    outliers = len(moved) // 8
    return float(np.sort(moved)[outliers : len(moved) - outliers].mean()) / span
