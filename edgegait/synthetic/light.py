"""Simulated lighting. Each function takes a picture, a mask of its bodies, and the time."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from edgegait.compute.arrays import Floats, Image

Light = Callable[[Floats, Image, float], Floats]


def daylight(picture: Floats, bodies: Image, seconds: float) -> Floats:
    return picture


def low_light(picture: Floats, bodies: Image, seconds: float) -> Floats:
    return picture * 0.15


def infrared(picture: Floats, bodies: Image, seconds: float) -> Floats:
    """A grey picture, lit by a beam that fades with distance. Cloth is bright whatever its dye."""
    grey = picture.mean(axis=2)
    beam = np.linspace(0.25, 1, len(grey), dtype=np.float32)[:, None]
    lit: Floats = np.where(bodies, 110 + 0.5 * grey, 0.8 * grey * beam)
    return lit[..., None].repeat(3, axis=2)


def headlights(picture: Floats, bodies: Image, seconds: float) -> Floats:
    """A bright beam sweeps to and fro across a dim scene."""
    across = np.linspace(-1, 1, picture.shape[1], dtype=np.float32)[:, None]
    lit: Floats = picture * (0.3 + 1.6 * np.exp(-12 * (across - math.sin(1.5 * seconds)) ** 2))
    return lit
