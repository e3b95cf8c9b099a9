"""The duration of a gait cycle, estimated over a whole walk."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.gait.walk import Walk

_NEAR = np.linspace(0.93, 1.13, 41)
_LAST_FRAMES = 120
_CLEAR = 0.3  # the share of the signals' variance that steps must explain


def cycle_s(walk: Walk, rough_s: float) -> float:
    """Refine the cycle detector's period, which perspective shortens in a close crossing."""
    masks = walk.masks[-_LAST_FRAMES:]
    seconds = np.array(walk.times[-_LAST_FRAMES:]) / 1000
    first, last = walk.boxes[0], walk.boxes[-1]
    is_crossing = abs(last.left + last.right - first.left - first.right) > 2 * last.height
    if not is_crossing or seconds[-1] - seconds[0] < 1.2 * rough_s:
        return rough_s
    # In a side view the feet part at each step. In a front view they take turns to be lowest.
    heights = np.array([len(mask) for mask in masks])
    feet = np.array([cv2.boundingRect(mask[-(len(mask) // 5) :])[2] for mask in masks])
    lowest = np.array([cv2.boundingRect(mask[-(len(mask) // 16 + 1) :]) for mask in masks])
    left, _, _, bottom = np.array(walk.boxes[-_LAST_FRAMES:]).T
    toe = left + lowest[:, 0] + lowest[:, 2] / 2
    signals = np.column_stack([feet, 2 * heights, 2 * bottom, toe / 2])
    trends = np.linalg.qr(np.vander(seconds - seconds.mean(), 4))[0]
    signals = (signals - trends @ (trends.T @ signals)) / heights[:, None]
    turns = 2 * np.pi * seconds / (rough_s * _NEAR[:, None])
    waves = np.stack([wave(n * turns) for n in (1, 2) for wave in (np.cos, np.sin)], axis=1)
    waves -= waves @ trends @ trends.T
    along, overlaps = waves @ signals, waves @ waves.swapaxes(1, 2) + 1e-6 * np.eye(4)
    explained = (along * np.linalg.solve(overlaps, along)).sum(axis=(1, 2))
    best = int(explained.argmax())
    is_clear = 0 < best < len(_NEAR) - 1 and explained[best] > _CLEAR * (signals**2).sum()
    return rough_s * float(_NEAR[best]) if is_clear else rough_s
