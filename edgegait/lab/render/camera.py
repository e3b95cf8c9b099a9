"""A pinhole camera that paints solids."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgegait.arrays import Floats, Image
from edgegait.lab.render.figure import Solid

_NEAREST_M = 0.2
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Camera:
    """Stands above the world's origin and looks along z."""

    height_m: float = 2.2
    tilt_deg: float = 20.0  # downwards
    fov_deg: float = 55.0  # from top to bottom
    size: tuple[int, int] = (320, 240)

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """Pixel positions (n, 2) and depths (n,) of world points (n, 3)."""
        cos, sin = math.cos(math.radians(self.tilt_deg)), math.sin(math.radians(self.tilt_deg))
        rotation = np.array([[1, 0, 0], [0, -cos, -sin], [0, -sin, cos]])
        seen = (points - np.array([0, self.height_m, 0])) @ rotation
        focal = self.size[1] / 2 / math.tan(math.radians(self.fov_deg) / 2)
        depths = seen[:, 2]
        pixels = seen[:, :2] * focal / np.maximum(depths, _NEAREST_M)[:, None]
        return pixels + np.array(self.size) / 2, depths

    def paint(self, solids: list[Solid]) -> Image:
        """Each pixel's material number, or 0; near solids cover far ones."""
        picture = np.zeros(self.size[::-1], np.uint8)
        seen = [(*self.project(points), material) for material, points in solids]
        for pixels, depths, material in sorted(seen, key=lambda solid: -solid[1].mean()):
            if depths.min() > _NEAREST_M:
                hull = cv2.convexHull((pixels * (1 << _SUBPIXEL_BITS)).astype(np.int32))
                cv2.fillConvexPoly(picture, hull, int(material), shift=_SUBPIXEL_BITS)
        return picture

    def paint_shadow(self, solids: list[Solid], sun: tuple[float, float]) -> Image:
        """The solids' shadow on the ground; `sun` is where a point one metre up casts its own."""
        flatten = np.array([[1, 0, 0], [sun[0], 0, sun[1]], [0, 0, 1]])
        return self.paint([(material, points @ flatten) for material, points in solids])
