"""Sinha et al.'s (2013) measures of someone who stands still, from one mask."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image
from edgegait.errors import InputError

_ROWS = 200  # the body's height
_KNEE, _ANKLE = 143, 186  # rows
_SOLE = 194
_FEWEST_ROWS = 30


def outline_in(photo: Image) -> Image:
    """The 0/255 mask of the one person before a plain background, with a margin all round."""
    zoom = min(480 / len(photo), 1)
    small = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    (height, width), labels = small.shape[:2], np.zeros(small.shape[:2], np.uint8)
    if min(height, width) >= _FEWEST_ROWS:
        inside = width // 30, height // 60 + 1, width * 14 // 15, height * 29 // 30 - 1
        cv2.setRNGSeed(0)
        cv2.grabCut(
            small, labels, inside, np.zeros((1, 65)), np.zeros((1, 65)), 4, cv2.GC_INIT_WITH_RECT
        )
    count, parts, boxes, _ = cv2.connectedComponentsWithStats(labels & 1)
    largest = 1 + int(boxes[1:, cv2.CC_STAT_AREA].argmax()) if count > 1 else 0
    left, top, wide, tall, _ = boxes[largest]
    if not largest or tall < max(height / 3, 1.8 * wide):
        raise InputError("nobody stands out in it; show the whole body before a plain background")
    return np.asarray((parts[top : top + tall, left : left + wide] == largest) * np.uint8(255))


def stance(mask: Image) -> dict[str, float]:
    """Measure the legs, in body heights. The symmetry is a ratio.

    The foot's length needs a side view, and the symmetry needs a front view with the feet apart.
    """
    body = (
        cv2.resize(
            mask,
            (4 * round(mask.shape[1] * _ROWS / len(mask)), _ROWS),
            interpolation=cv2.INTER_AREA,
        )
        > 127
    )
    runs = [
        np.flatnonzero(np.diff(row, prepend=0, append=0)).reshape(-1, 2) / (4 * _ROWS)
        for row in body
    ]
    shanks = runs[_KNEE:_ANKLE]
    count = int(np.median([len(row) for row in shanks]))
    legs = np.array([row for row in shanks if len(row) == count])  # (row, leg, side)
    if count not in (1, 2) or len(legs) < _FEWEST_ROWS:
        raise InputError("the legs are not clear; show them from knee to foot")
    widths = np.diff(legs)[..., 0]
    found = {
        "shank_widest": float(np.quantile(widths, 0.95, axis=0).mean()),
        "shank_narrowest": float(np.quantile(widths, 0.05, axis=0).mean()),
        "shank_curvature": float(np.mean([_bow(middles) for middles in legs.mean(axis=2).T])),
    }
    if count == 1:
        return found | {"foot_length": float(body[_SOLE:].any(axis=0).sum() / (4 * _ROWS))}
    # Symmetry compares the knees' distances from the trunk's vertical axis.
    axis = np.median([row[[0, -1], [0, 1]].mean() for row in runs[30:100] if len(row)])
    knees = np.abs(legs[:8].mean(axis=(0, 2)) - axis)
    return found | {"knee_symmetry": float(knees.min() / knees.max())}


def _bow(middles: Floats) -> float:
    """How far the middle of a shank lies from the line between its ends."""
    return abs(float(np.polyfit(np.linspace(-1, 1, len(middles)), middles, 2)[0]))
