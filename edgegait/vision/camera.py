"""A pinhole camera above level ground."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.config import Settings
from edgegait.vision.boxes import Box

NEAREST_M = 0.2


@dataclass(frozen=True)
class Pinhole:
    """A camera above the world's origin that looks along z, with x to the right and y up."""

    height_m: float = 2.2
    tilt_deg: float = 20.0  # downwards
    fov_deg: float = 55.0  # from top to bottom
    size: tuple[int, int] = (320, 240)

    @classmethod
    def calibrated(cls, settings: Settings, view: Box) -> Pinhole | None:
        height, tilt, across = (
            settings.camera_height_m,
            settings.camera_tilt_deg,
            settings.camera_fov_deg,
        )
        if height is None or tilt is None or across is None:
            return None
        return Pinhole(
            height, tilt, other_fov(across, view.height / view.width), (view.width, view.height)
        )

    @property
    def placement(self) -> dict[str, object]:
        """The camera as settings. They give the horizontal field of view, as makers do."""
        return {
            "camera_height_m": round(self.height_m, 3),
            "camera_tilt_deg": round(self.tilt_deg, 1),
            "camera_fov_deg": round(other_fov(self.fov_deg, self.size[0] / self.size[1]), 1),
        }

    @cached_property
    def focal_px(self) -> float:
        return self.size[1] / 2 / math.tan(math.radians(self.fov_deg) / 2)

    @cached_property
    def _rotation(self) -> Floats:
        cos, sin = math.cos(math.radians(self.tilt_deg)), math.sin(math.radians(self.tilt_deg))
        return np.array([[1, 0, 0], [0, -cos, -sin], [0, -sin, cos]])

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """Pixel positions (n, 2) and depths (n,) of world points (n, 3)."""
        seen = (points - np.array([0, self.height_m, 0])) @ self._rotation
        depths = seen[:, 2]
        pixels = seen[:, :2] * self.focal_px / np.maximum(depths, NEAREST_M)[:, None]
        return pixels + np.array(self.size) / 2, depths

    def slopes(self, columns: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """How far the rays through these pixels go right and up, for each metre ahead."""
        seen = [
            columns - self.size[0] / 2,
            rows - self.size[1] / 2,
            np.full(len(rows), self.focal_px),
        ]
        right, up, ahead = self._rotation @ np.array(seen)
        ahead = np.maximum(ahead, 1e-3)
        return right / ahead, up / ahead


def other_fov(degrees: float, ratio: float) -> float:
    """The field of view along a side that is `ratio` times as long."""
    return math.degrees(2 * math.atan(ratio * math.tan(math.radians(degrees) / 2)))
