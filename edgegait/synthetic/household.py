"""Other things that pass a door. Each is a `Shape`, whose size varies with the body and outfit."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.synthetic.body import Body, joints
from edgegait.synthetic.figure import SPHERE, Material, Outfit, Solid, dress, walker

Point = tuple[float, float, float]


def _lump(material: Material, radii: float | Point, *centres: Point) -> Solid:
    return material, np.vstack([SPHERE * radii + centre for centre in centres])


def _wheels(radius: float, half_track: float, *axles: float) -> list[Solid]:
    places = product((-half_track, half_track), [radius], axles)
    return [_lump(Material.SHOE, (radius / 6, radius, radius), (x, y, z)) for x, y, z in places]


def dog(body: Body, outfit: Outfit, cycles: float) -> list[Solid]:
    solids = [
        _lump(Material.TOP, 0.14 * body.build, (0, 0.48, -0.25), (0, 0.46, 0.2)),
        _lump(Material.TOP, 0.08, (0, 0.5, 0.25), (0, 0.68, 0.42)),
        _lump(Material.HAIR, 0.06, (0, 0.7, 0.42), (0, 0.65, 0.58)),
        _lump(Material.HAIR, 0.02, (0, 0.55, -0.35), (0.1 * math.sin(20 * cycles), 0.62, -0.6)),
    ]
    for x, z in product((-0.08, 0.08), (-0.28, 0.22)):
        turn = 2 * math.pi * (1.6 * cycles + (x * z > 0) / 2)
        paw = x, 0.03 + 0.06 * max(math.cos(turn), 0), z + 0.16 * math.sin(turn)
        solids.append(_lump(Material.TOP, 0.035, (x, 0.42, z), paw))
    return [(material, points * (body.height_m / 1.7) ** 3) for material, points in solids]


def car(body: Body, outfit: Outfit, cycles: float) -> list[Solid]:
    def block(
        material: Material,
        xs: tuple[float, float],
        ys: tuple[float, float],
        zs: tuple[float, float],
    ) -> Solid:
        return material, np.array(list(product(xs, ys, zs)))

    cabin = block(Material.HAIR, (-0.7, 0.7), (0.9, 1.45), (-1.4, 0.6))
    return [
        block(Material.TOP, (-0.88, 0.88), (0.25, 0.9), (-2.1, 2.1)),
        cabin,
        *_wheels(0.32, 0.85, -1.3, 1.3),
    ]


def with_pram(body: Body, outfit: Outfit, cycles: float) -> list[Solid]:
    pose = joints(body, cycles)
    for side, x in ("l", 0.2), ("r", -0.2):
        pose[f"elbow_{side}"] = pose[f"shoulder_{side}"] + [0, -0.28, 0.08]
        pose[f"wrist_{side}"], pose[f"hand_{side}"] = np.array([[x, 1.05, 0.33], [x, 1.03, 0.42]])
    frame = [_lump(Material.SHOE, 0.02, (x, 1.03, 0.42), (x, 0.15, 1.2)) for x in (-0.22, 0.22)]
    cot = _lump(Material.BAG, (0.25, 0.2 * body.build, 0.2), (0, 0.75, 0.8), (0, 0.55, 1.2))
    return [*dress(body, outfit, pose), *frame, cot, *_wheels(0.14, 0.27, 0.65, 1.25)]


def in_wheelchair(body: Body, outfit: Outfit, cycles: float) -> list[Solid]:
    standing = joints(body, 0.3)
    pose: dict[str, Floats] = {
        name: at - standing["pelvis"] + [0, 0.56, 0] for name, at in standing.items()
    }
    push = 0.16 * math.sin(2 * math.pi * cycles)
    for side, sign in ("l", 1), ("r", -1):
        seated = {
            "knee": (0.1, 0.58, 0.42),
            "ankle": (0.1, 0.17, 0.5),
            "heel": (0.1, 0.12, 0.47),
            "toe": (0.1, 0.12, 0.66),
        }
        seated |= {
            "elbow": (0.3, 0.8, push - 0.12),
            "wrist": (0.33, 0.64, push),
            "hand": (0.33, 0.58, push),
        }
        pose |= {f"{name}_{side}": np.multiply(at, [sign, 1, 1]) for name, at in seated.items()}
    seat = _lump(
        Material.BAG, (0.24, 0.06, 0.06), (0, 0.9, -0.16), (0, 0.45, -0.14), (0, 0.45, 0.3)
    )
    return [*dress(body, outfit, pose), seat, *_wheels(0.3, 0.31, -0.05), *_wheels(0.08, 0.22, 0.4)]


def hand_in_hand(body: Body, outfit: Outfit, cycles: float) -> list[Solid]:
    seed = round(body.height_m * 1e5)
    other = walker(Body.random(seed), Outfit.random(seed), cycles + seed % 10 / 10)
    both = (walker(body, outfit, cycles), 0.27), (other, -0.27)
    hands = _lump(Material.SKIN, 0.035, (0.08, 0.85, 0), (-0.08, 0.85, 0))
    return [(m, points + np.array([x, 0, 0])) for solids, x in both for m, points in solids] + [
        hands
    ]
