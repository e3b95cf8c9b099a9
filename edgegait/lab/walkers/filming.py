"""Renders a walker's repeated cycle as the masks that a door camera would give."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.gait.walk import Walk
from edgegait.vision.boxes import Box
from edgegait.vision.camera import Pinhole

_FPS = 12
_SUBPIXEL_BITS = 3


@dataclass(frozen=True)
class Walker:
    """One person on one day."""

    points: Floats  # (poses, n, 3) over a gait cycle, in metres, walking along z
    ends: list[int]  # where each convex part's points end
    cycle_s: float
    stride_m: float


@dataclass(frozen=True)
class View:
    """A camera, and the path that people take in front of it."""

    camera: Pinhole
    distance_m: float
    heading_deg: float  # 0 comes toward the camera, and 90 crosses to the left

    @classmethod
    def random(cls, rng: np.random.Generator) -> View:
        heading = rng.choice(
            [rng.normal(0, 12), rng.normal(180, 12), rng.normal(90, 12), rng.uniform(0, 360)],
            p=[0.3, 0.08, 0.37, 0.25],
        )
        distance = rng.uniform(3.8, 6) if rng.random() < 0.6 else rng.uniform(6, 12)
        height = rng.uniform(1, 1.7) if rng.random() < 0.45 else rng.uniform(1.7, 3.5)
        tilt = math.degrees(math.atan2(height - 0.85, distance))
        body_px = rng.uniform(55, 120)
        fov = 2 * math.degrees(math.atan(120 * 1.7 / body_px / math.hypot(distance, height - 0.85)))
        return cls(Pinhole(height, tilt, fov, (480, 240)), distance, heading)

    def film(self, walker: Walker, cycles: float, rng: np.random.Generator) -> Walk:
        """Render one walk. People stray a little from the path, and cross in either direction."""
        heading = math.radians(self.heading_deg + rng.normal(0, 5))
        if abs(math.sin(heading)) > 0.8 and rng.random() < 0.5:
            heading += math.pi
        cos, sin = math.cos(heading), math.sin(heading)
        turn = np.array([[cos, 0, -sin], [0, 1, 0], [-sin, 0, -cos]], np.float32)
        cycle_s = walker.cycle_s * rng.lognormal(0, 0.015)
        seconds = np.arange(0, cycles * cycle_s, 1 / _FPS)
        poses = (seconds / cycle_s + rng.random()) * len(walker.points)
        earlier, share = poses.astype(int), (poses % 1).astype(np.float32)[:, None, None]
        before, after = (walker.points[(earlier + i) % len(walker.points)] for i in (0, 1))
        middle = np.array([0, 0, self.distance_m]) + rng.normal(0, [0.3, 0, 0.25])
        walked = (seconds / cycle_s - cycles / 2) * walker.stride_m
        world = (before + share * (after - before)) @ turn + (middle + np.outer(walked, turn[2]))[
            :, None
        ]
        pixels = self.camera.project(world.reshape(-1, 3))[0].reshape(len(seconds), -1, 2)
        corners = np.floor(pixels.min(axis=1)).astype(int)
        inside = ((pixels - corners[:, None] - 0.5) * (1 << _SUBPIXEL_BITS)).astype(np.int32)
        boxes, masks = [], []
        for (left, top), points in zip(corners.tolist(), inside, strict=True):
            _, _, width, height = (side + 8 >> _SUBPIXEL_BITS for side in cv2.boundingRect(points))
            mask = np.zeros((height, width), np.uint8)
            for start, end in zip([0, *walker.ends], walker.ends, strict=False):
                cv2.fillConvexPoly(
                    mask, cv2.convexHull(points[start:end]), 255, shift=_SUBPIXEL_BITS
                )
            boxes.append(Box(left, top, left + width, top + height))
            masks.append(mask)
        return Walk(
            Box(0, 0, *self.camera.size),
            (1000 * seconds).round().astype(int).tolist(),
            boxes,
            masks,
        )
