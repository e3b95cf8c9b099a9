"""What a test walk says about where the camera is."""

from __future__ import annotations

import numpy as np

from edgegait.events import Reason
from edgegait.gait.cycles import disjoint_spans
from edgegait.gait.walk import Walk
from edgegait.tracking.tracklet import Tracklet

# What stood in the way of a walk, and what to do about it.
REMEDIES: dict[Reason, str] = {
    "too few steps": "too few steps are seen whole; aim along four metres of the path or more",
    "feet out of view": "the feet are out of view; tilt the camera down, or move it back",
    "head out of view": "the head is out of view; tilt the camera up, or move it back",
    "too small": "the walker is too small; aim at a nearer stretch, or raise working_height",
    "too dark": "it is too dark; add light, or infrared",
    "changing light": "the light keeps changing; add steady light",
    "too few frames": "there are too few frames a second; gait needs seven",
    "overlapping": "the walker is overlapped or has company; walk alone, with nothing to push",
}
_TOO_STEEP = "The view is too steep: mount the camera lower, or aim it further out."
_ENOUGH_CYCLES = 2


def advice(tracklet: Tracklet) -> list[str]:
    """Empty if the walk was a good one. Any walk ends out of view, so that alone is no fault."""
    if spoilt := tracklet.doubt or (None if tracklet.was_alone else "overlapping"):
        return [f"{REMEDIES[spoilt].capitalize()}."]
    walk = tracklet.walk()
    if (
        len(disjoint_spans(cycles := walk.cycles())) >= _ENOUGH_CYCLES
        or len(cycles) > _ENOUGH_CYCLES
    ):
        return [_TOO_STEEP] * _is_steep(walk)
    frames = len(walk.times) + tracklet.obstacles.total()
    reasons = [reason for reason in REMEDIES if 4 * tracklet.obstacles[reason] > frames]
    texts = [REMEDIES[reason] for reason in reasons or ["too few steps"]]
    return [_TOO_STEEP] * _is_steep(walk) + [f"{text.capitalize()}." for text in texts]


def _is_steep(walk: Walk) -> bool:
    """From high above, a body that comes down the picture hardly grows."""
    if len(walk.boxes) < 8:
        return False
    bottoms, heights = np.array([(box.bottom, box.height) for box in walk.boxes]).T
    return bool(2 * np.ptp(bottoms) > heights.mean() and np.polyfit(bottoms, heights, 1)[0] < 0.1)
