"""The usual door: a camera 2.2 m up, and people who walk four metres toward it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from edgegait.synthetic.body import Body
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.figure import Outfit, Walk
from edgegait.synthetic.scene import Scene

STRANGER = 75  # a child, whose height and pace rule out the adults
DOORWAY = Scene(Camera(height_m=2.2, tilt_deg=24))


def approach(person: int, take: int, *, pace: float = 1, start_s: float = 0.6) -> Walk:
    """A walk toward the door. Takes differ slightly in path and tempo; `pace` scales speed."""
    rng, usual = np.random.default_rng([person, take, 7]), Body.random(person)
    if person == STRANGER:
        usual = replace(usual, height_m=1.25, head=1.2, cadence=140, speed_m_s=1.1)
    body = usual.at_cadence(usual.cadence * rng.normal(1, 0.02) * pace ** (2 / 3))
    start, end = (rng.uniform(-0.6, 0.6), 6.0), (rng.uniform(-0.3, 0.3), 2.0)
    return Walk(body, start, end, start_s, rng.random(), Outfit.random(person))


def crossing(person: int, take: int) -> Walk:
    """A walk across the view, in one direction on even takes and the other on odd ones."""
    side = 4.2 * (-1) ** take
    return replace(approach(person, take), start=(-side, 4.2), end=(side, 4.2))
