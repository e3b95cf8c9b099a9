"""A walker's exact masks, without a scene around them."""

from __future__ import annotations

import math

import numpy as np

from edgegait.compute.arrays import Image
from edgegait.synthetic.body import Body
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.figure import PLAIN, Outfit, Shape, Walk, walker

_CANVAS = (240, 200)


def walking_masks(
    body: Body,
    times: list[float],
    view_deg: float,
    *,
    outfit: Outfit = PLAIN,
    camera_height_m: float = 1.2,
    distance_m: float = 7.0,
    phase: float = 0.0,
    shape: Shape = walker,
) -> list[Image]:
    """0/1 masks of a walk that is `distance_m` away at half time.

    A view of 0 degrees faces the camera and 90 is side-on. The camera turns to follow the walker.
    """
    half = body.speed_m_s * times[-1] / 2 + 0.01
    x, z = half * math.sin(math.radians(view_deg)), half * math.cos(math.radians(view_deg))
    walk = Walk(body, (x, distance_m + z), (-x, distance_m - z), 0, phase, outfit, shape=shape)
    masks = []
    for seconds in times:
        solids = walk.solids(seconds)
        right, _, ahead = solids[0][1].mean(axis=0)
        reach, above = math.hypot(right, ahead), camera_height_m - body.height_m / 2
        cos, sin = ahead / reach, right / reach
        pan = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
        fov = 2 * math.atan(1.4 / math.hypot(reach, above))
        tilt = math.atan(above / reach)
        camera = Camera(camera_height_m, math.degrees(tilt), math.degrees(fov), _CANVAS)
        masks.append(camera.paint([(m, points @ pan) for m, points in solids]).clip(0, 1))
    return masks
