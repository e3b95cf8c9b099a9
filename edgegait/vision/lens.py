"""Corrects a wide lens's distortion in each outline, and never in the whole picture."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image
from edgegait.config import MOST_DISTORTION, Point
from edgegait.errors import InputError
from edgegait.vision.boxes import Box

# Marked lines must bend by this share of their length across the range of distortions.
_LEAST_EFFECT = 0.01


def straightened(points: Floats, view: Box, distortion: float) -> Floats:
    """Undistort points by the division model, with radii in half diagonals of the picture."""
    centre = np.array([view.width, view.height]) / 2
    squares = np.square(points - centre).sum(axis=-1, keepdims=True) / (centre @ centre)
    return np.asarray(centre + (points - centre) / (1 - distortion * squares))


def straighten(box: Box, mask: Image, view: Box, distortion: float) -> tuple[Box, Image]:
    """A body's box and mask as a lens without distortion would show them."""
    outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=box[:2])[0]
    moved = [
        straightened(outline, view, distortion).round().astype(np.int32) for outline in outlines
    ]
    left, top, width, height = cv2.boundingRect(np.concatenate(moved))
    filled = cv2.fillPoly(np.zeros((height, width), np.uint8), moved, 255, offset=(-left, -top))
    return Box(left, top, left + width, top + height), filled


def distortion_of(lines: Sequence[Sequence[Point]], view: Box) -> float:
    """Estimate the distortion from points along edges that are straight in the world.

    The points are given as shares of the picture's width and height.
    """
    if not lines or min(map(len, lines)) < 3:
        raise InputError("mark three points or more along each straight edge")
    pixels = [np.array(line) * (view.width, view.height) for line in lines]

    def bend(distortion: float) -> float:
        moved = (straightened(line, view, distortion) for line in pixels)
        spreads = (np.linalg.svd(line - line.mean(axis=0), compute_uv=False) for line in moved)
        return float(np.mean([across / (along + 1e-9) for along, across in spreads]))

    tried = np.arange(0, MOST_DISTORTION + 0.005, 0.01)
    bends = np.array(list(map(bend, tried)))
    if np.ptp(bends) < _LEAST_EFFECT:
        raise InputError(
            "these edges say nothing of the lens; mark a long one away from the middle"
        )
    return round(float(tried[bends.argmin()]), 2)
