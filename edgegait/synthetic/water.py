"""Simulated water between a camera and its scene: refraction, caustics and haze."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from edgegait.compute.arrays import Image

_WAVES = 6
_BEND = 0.006  # the deviation of the refraction, as a share of the frame's height
_CAUSTICS, _CLARITY, _NOISE = 0.45, 0.4, 1.5
_VEIL = np.array([150, 140, 80], np.float32)


def submerged(frames: Iterable[tuple[Image, float]], seed: int) -> Iterator[tuple[Image, float]]:
    rng = np.random.default_rng(seed)
    headings, numbers = rng.uniform(0, 2 * np.pi, _WAVES), rng.uniform(12, 30, _WAVES)
    ways = np.array([np.cos(headings), np.sin(headings)], np.float32)
    rates, phases = 1.5 * np.sqrt(numbers), rng.uniform(0, 2 * np.pi, _WAVES)
    for frame, seconds in frames:
        height, width = frame.shape[:2]
        places = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        turns = places @ np.float32(ways * numbers / height) + np.float32(phases + rates * seconds)
        veins = np.exp(-((np.sin(turns).sum(axis=2) / 0.45) ** 2))
        lit = frame * (1 + _CAUSTICS * veins)[..., None]
        shift = np.cos(turns) @ ways.T * np.float32(_BEND * height / np.sqrt(_WAVES / 4))
        bent = cv2.remap(lit, places + shift, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        grain = _NOISE * rng.standard_normal((height, width, 1), np.float32)
        yield np.uint8((_CLARITY * bent + (1 - _CLARITY) * _VEIL + grain).clip(0, 255)), seconds  # type: ignore[misc]
