"""Adds flesh and clothes to the joints, giving a walker made of convex solids."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.synthetic.body import Body, joints


class Material(IntEnum):
    SKIN = 1
    HAIR = 2
    TOP = 3
    SLEEVE = 4
    TROUSERS = 5
    SHOE = 6
    BAG = 7


Solid = tuple[Material, Floats]  # the convex hull of (n, 3) points


def _sphere(count: int = 48) -> Floats:
    y = np.linspace(-1, 1, count)
    around = np.arange(count) * math.pi * (3 - math.sqrt(5))
    ring = np.sqrt(1 - y * y)
    return np.stack([ring * np.cos(around), y, ring * np.sin(around)], axis=1)


SPHERE = _sphere()


@dataclass(frozen=True)
class Outfit:
    colours: int = 0  # seeds the colour of each material
    coat: float = 0.0  # how far the hem hangs below the hips, as a share of height; 0 for none
    looseness: float = 1.0
    long_hair: bool = False
    bag: tuple[float, float, float] | None = None  # where it hangs, as shares of height

    @classmethod
    def random(cls, seed: int) -> Outfit:
        rng = np.random.default_rng([seed, 2])
        places = [(0.0, 0.7, -0.11), (0.13, 0.52, -0.03), (-0.14, 0.36, 0.0), (-0.1, 0.55, 0.06)]
        return cls(
            colours=seed,
            coat=rng.uniform(0.02, 0.22) if rng.random() < 0.35 else 0,
            looseness=rng.uniform(0.92, 1.2),
            long_hair=rng.random() < 0.25,
            bag=places[rng.integers(len(places))] if rng.random() < 0.25 else None,
        )


PLAIN = Outfit()


def dress(body: Body, outfit: Outfit, at: dict[str, Floats]) -> list[Solid]:
    def ball(centre: Floats, *radii: float) -> Floats:
        return np.asarray(centre + SPHERE * (np.array(radii) * body.height_m))

    def limb(material: Material, a: str, b: str, first: float, second: float) -> Solid:
        return material, np.vstack([ball(at[a], first), ball(at[b], second)])

    up, back = np.array([0, body.height_m, 0]), np.array([0, 0, -body.height_m])
    head, hair = body.head, at["head"] + 0.014 * up + 0.008 * back
    hair_end = hair + (0.035 * back - 0.1 * up) * outfit.long_hair
    solids = [
        limb(Material.SKIN, "neck", "head", 0.033, 0.03),
        (Material.SKIN, ball(at["head"], 0.046 * head, 0.066 * head, 0.056 * head)),
        (
            Material.HAIR,
            np.vstack([ball(hair, 0.05 * head, 0.055 * head, 0.058 * head), ball(hair_end, 0.042)]),
        ),
    ]
    girth = body.build * outfit.looseness**0.5 * (1.1 if outfit.coat else 1)
    spine = at["neck"] - at["pelvis"]
    sections = [  # share of the way up the spine, half-width, half-depth
        (0.9, 0.1 * body.shoulders, 0.052),
        (0.68, 0.094 * body.shoulders, 0.07),
        (0.3, 0.084 * body.belly, 0.063 * body.belly**1.5),
        (0.02, 0.098 * body.hips, 0.068 * body.hips),
    ]
    if outfit.coat:
        sections.append((-outfit.coat / 0.32, 0.105 * body.hips, 0.07 + outfit.coat / 8))
    rings = [ball(at["pelvis"] + spine * s, w * girth, 0.035, d * girth) for s, w, d in sections]
    solids += [(Material.TOP, np.vstack(pair)) for pair in pairwise(rings)]
    legs = body.limbs * body.build**0.7 * outfit.looseness
    arms = legs * (1.15 if outfit.coat else 1)
    for s in "lr":
        solids += [
            limb(Material.TROUSERS, f"hip_{s}", f"knee_{s}", 0.052 * legs, 0.036 * legs),
            limb(Material.TROUSERS, f"knee_{s}", f"ankle_{s}", 0.036 * legs, 0.026 * legs),
            (
                Material.SHOE,
                np.vstack(
                    [ball(at[f"{j}_{s}"], 0.024, 0.02, 0.022) for j in ("ankle", "heel", "toe")]
                ),
            ),
            limb(Material.SLEEVE, f"shoulder_{s}", f"elbow_{s}", 0.033 * arms, 0.027 * arms),
            limb(Material.SLEEVE, f"elbow_{s}", f"wrist_{s}", 0.027 * arms, 0.019 * arms),
            limb(Material.SKIN, f"wrist_{s}", f"hand_{s}", 0.018, 0.018),
        ]
    if outfit.bag:
        centre = np.array(outfit.bag) * body.height_m + at["pelvis"] - body.leg * up
        solids.append((Material.BAG, ball(centre, 0.06, 0.1, 0.08)))
    return solids


def walker(body: Body, outfit: Outfit, cycles: float) -> list[Solid]:
    return dress(body, outfit, joints(body, cycles))


# A shape gives its solids in body coordinates, after a given number of cycles.
Shape = Callable[[Body, Outfit, float], list[Solid]]


@dataclass(frozen=True)
class Walk:
    """A straight walk between two points, given in metres right of and ahead of the camera."""

    body: Body
    start: tuple[float, float]
    end: tuple[float, float]
    start_s: float = 0.0
    phase: float = 0.0
    outfit: Outfit = PLAIN
    linger_s: float = 0.0  # how long the walker stands still at the end
    shape: Shape = walker

    @property
    def arrival_s(self) -> float:
        return self.start_s + math.dist(self.start, self.end) / self.body.speed_m_s

    @property
    def end_s(self) -> float:
        return self.arrival_s + self.linger_s

    def solids(self, seconds: float) -> list[Solid]:
        if not self.start_s <= seconds <= self.end_s:
            return []
        walked_s = min(seconds, self.arrival_s) - self.start_s
        x, z = np.subtract(self.end, self.start) / math.dist(self.start, self.end)
        turn = np.array([[-z, 0, x], [0, 1, 0], [x, 0, z]])
        place = np.array([self.start[0], 0, self.start[1]])
        place = place + turn[2] * walked_s * self.body.speed_m_s
        shape = self.shape(self.body, self.outfit, self.phase + walked_s / self.body.cycle_s)
        return [(material, points @ turn + place) for material, points in shape]
