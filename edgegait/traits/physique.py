"""Height, build, pace, cadence and step length, from masks at their own size."""

from __future__ import annotations

import math
from statistics import median

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.events import Trait
from edgegait.gait.walk import Walk
from edgegait.traits import tempo
from edgegait.traits.ground import Path, path_of, speed_of
from edgegait.vision.camera import Pinhole

_PACES, _STEPS = "slow normal fast", "short medium long"
_ADULT_M = 1.7  # This stature converts limits in metres to body heights.
_SPEEDS_M_S, _STEPS_M = (1.0, 1.6), (0.55, 0.8)
_CHEST = (0.25, 0.42)  # from the top, in body heights
# These are the sizes of an average chest with the arms, in body heights.
_USUAL_DEPTH, _USUAL_WIDTH = 0.177, 0.29
_SMALLEST_BUILD_PX, _BUILD_FRAMES = 70, 12
_STEEPEST_RAD = math.radians(40)
_STATURES_M, _STEADY_M = (0.6, 2.3), 0.08


def physique(walk: Walk, rough_cycle_s: float, camera: Pinhole | None) -> dict[str, Trait]:
    walk = walk.longest_stretch()
    cycle_s = tempo.cycle_s(walk, rough_cycle_s)
    cadence = Trait.graded(120 / cycle_s, "steps/min", _PACES, 95, 125, 1)
    # Without calibration, cadence is the only sign of pace for a walk toward the camera.
    traits = {"cadence": cadence, "pace": cadence}
    if len(walk.times) < 2 or walk.times[-1] - walk.times[0] < 700 * cycle_s:
        return traits
    path = path_of(walk, camera, cycle_s) if camera else None
    if camera and path and _is_plausible(path):
        traits["height"] = Trait.graded(path.height_m, "m", "short medium tall", 1.62, 1.82)
        return (
            traits
            | _strides(path.speed_m_s, cycle_s, "m", 1)
            | _calibrated_build(walk, path, camera)
        )
    if not walk.is_side_on:
        return traits
    left, _, right, _ = np.array(walk.boxes).T
    height = median(box.height for box in walk.boxes)
    speed = speed_of(np.array(walk.times) / 1000, (left + right) / 2, cycle_s) / height
    return traits | _strides(speed, cycle_s, "heights", _ADULT_M) | _build(walk, _USUAL_DEPTH)


def _is_plausible(path: Path) -> bool:
    """Whether the stature is steady and human. It is not on stairs, or if the camera has moved."""
    spread = np.subtract(*np.quantile(path.heights, [0.75, 0.25]))
    return bool(_STATURES_M[0] < path.height_m < _STATURES_M[1] and spread < _STEADY_M)


def _strides(speed: float, cycle_s: float, unit: str, unit_m: float) -> dict[str, Trait]:
    speeds, steps = ([metres / unit_m for metres in pair] for pair in (_SPEEDS_M_S, _STEPS_M))
    return {
        "pace": Trait.graded(speed, f"{unit}/s", _PACES, speeds[0], speeds[1]),
        "step_length": Trait.graded(speed * cycle_s / 2, unit, _STEPS, steps[0], steps[1]),
    }


def _calibrated_build(walk: Walk, path: Path, camera: Pinhole) -> dict[str, Trait]:
    place = path.places.mean()
    turn = np.angle((path.places[-1] - path.places[0]) / place)
    steepness = math.atan2(camera.height_m - path.height_m / 2, abs(place))
    usual = math.hypot(_USUAL_WIDTH * math.cos(turn), _USUAL_DEPTH * math.sin(turn))
    return _build(walk, usual / math.cos(steepness)) if steepness < _STEEPEST_RAD else {}


def _build(walk: Walk, usual: float) -> dict[str, Trait]:
    """Grade the chest's width against `usual`, the width of an average chest in this view."""
    masks = walk.masks[:: len(walk.masks) // _BUILD_FRAMES + 1]
    if median(map(len, masks)) < _SMALLEST_BUILD_PX:
        return {}
    breadth = median(map(chest_width, masks)) / usual
    return {"build": Trait.graded(breadth, "of average", "slim medium broad", 0.88, 1.14)}


def chest_width(mask: Image) -> float:
    """The chest's mean width, in body heights."""
    chest = mask[round(_CHEST[0] * len(mask)) : round(_CHEST[1] * len(mask))]
    return cv2.countNonZero(chest) / (len(chest) * len(mask))
