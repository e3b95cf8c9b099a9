"""A pinhole camera that paints solids."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.synthetic.figure import Solid
from edgegait.vision.camera import NEAREST_M, Pinhole

_SUBPIXEL_BITS = 4


class Camera(Pinhole):
    def paint(self, solids: list[Solid]) -> Image:
        """Each pixel's material number, or 0; near solids cover far ones."""
        picture = np.zeros(self.size[::-1], np.uint8)
        seen = [(*self.project(points), material) for material, points in solids]
        for pixels, depths, material in sorted(seen, key=lambda solid: -solid[1].mean()):
            if depths.min() > NEAREST_M:
                hull = cv2.convexHull((pixels * (1 << _SUBPIXEL_BITS)).astype(np.int32))
                cv2.fillConvexPoly(picture, hull, int(material), shift=_SUBPIXEL_BITS)
        return picture

    def paint_shadow(self, solids: list[Solid], sun: tuple[float, float]) -> Image:
        """The solids' shadow on the ground; `sun` is where a point one metre up casts its own."""
        flatten = np.array([[1, 0, 0], [sun[0], 0, sun[1]], [0, 0, 1]])
        return self.paint([(material, points @ flatten) for material, points in solids])
