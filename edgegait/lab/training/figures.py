"""Still pictures of rendered figures, from any side and from up to 45 degrees above."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.synthetic.body import Body
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.figure import Material, Outfit, Shape, Walk, walker
from edgegait.synthetic.household import car

_CANVAS = (320, 240)


@dataclass(frozen=True)
class Figure:
    materials: Image
    shadow: Image
    centre: tuple[float, float]
    height: int
    photo: Image | None = None  # a real person's pixels, in place of the materials' colours

    @classmethod
    def real(cls, photo: Image, mask: Image) -> Figure:
        left, top, width, height = cv2.boundingRect(mask)
        materials = np.where(mask, np.uint8(Material.TOP), np.uint8(0))
        return cls(materials, 0 * mask, (left + width / 2, top + height / 2), height, photo)


@cache
def figure(seed: int, shape: Shape = walker) -> Figure:
    rng = np.random.default_rng([seed, 5])
    distance, heading = rng.uniform(3, 9), rng.uniform(0, 2 * math.pi)
    if rng.random() < 0.3:
        heading = rng.integers(4) * math.pi / 2 + rng.normal(0, 0.1)
    above = distance * math.tan(math.radians(rng.uniform(0, 45) * rng.random() ** 0.5))
    fov = 2 * math.degrees(math.atan((2.6 if shape is car else 1.35) / math.hypot(distance, above)))
    camera = Camera(0.85 + above, math.degrees(math.atan(above / distance)), fov, _CANVAS)
    body = Body.random(seed).at_cadence(rng.uniform(75, 130))
    end = math.sin(heading), distance + math.cos(heading)
    solids = Walk(
        body, (0, distance), end, 0, rng.random(), Outfit.random(seed), shape=shape
    ).solids(0)
    sun, reach = rng.uniform(0, 2 * math.pi), rng.uniform(0.15, 1.8) ** 2
    shadow = camera.paint_shadow(solids, (reach * math.cos(sun), reach * math.sin(sun)))
    materials = camera.paint(solids)
    left, top, width, height = cv2.boundingRect(materials)
    return Figure(
        materials, (shadow > 0) * np.uint8(255), (left + width / 2, top + height / 2), height
    )
