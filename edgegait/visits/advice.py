"""What a test walk says about where the camera is."""

from __future__ import annotations

import numpy as np

from edgegait.events import Reason
from edgegait.gait.cycles import apart
from edgegait.gait.walk import Walk
from edgegait.visits.passage import Passage

_ADVICE: dict[Reason, str] = {
    "feet out of view": "The feet are cut off: tilt the camera down, or move it back.",
    "head out of view": "The head is cut off: tilt the camera up, or move it back.",
    "too small": "The walker is too small: aim at a nearer stretch, or raise working_height.",
    "too dark": "It is too dark: add light, or infrared.",
    "too few frames": "There are too few frames a second: gait needs ten.",
    "overlapping": "Something overlaps the walker: walk alone, with nothing to push.",
}
_TOO_FEW = "Too few steps are seen whole: aim along four metres of the path or more."
_TOO_STEEP = "The view is too steep: mount the camera lower, or aim it further out."
_ENOUGH_CYCLES = 2


def advice(passage: Passage) -> list[str]:
    """Empty if the walk was a good one. Any walk ends out of view, so that alone is no fault."""
    walk = passage.walk()
    if len(apart(cycles := walk.cycles())) >= _ENOUGH_CYCLES or len(cycles) > _ENOUGH_CYCLES:
        return [_TOO_STEEP] * _is_steep(walk)
    frames = len(walk.times) + passage.obstacles.total()
    found = [text for reason, text in _ADVICE.items() if 4 * passage.obstacles[reason] > frames]
    return [*[_TOO_STEEP] * _is_steep(walk), *(found or [_TOO_FEW])]


def _is_steep(walk: Walk) -> bool:
    """From high above, a body that comes down the picture hardly grows."""
    if len(walk.boxes) < 8:
        return False
    bottoms, heights = np.array([(box.bottom, box.height) for box in walk.boxes]).T
    return bool(2 * np.ptp(bottoms) > heights.mean() and np.polyfit(bottoms, heights, 1)[0] < 0.1)
