"""Things at a doorstep that change the picture but are not part of a person.

Insects and lost key frames are left out on purpose, so that evaluation has nuisances that
training never saw.
"""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.lab.training.painter import SIZE, Painter
from edgegait.synthetic.scene import triple


def dapple(painter: Painter, seen: Floats, behind: Floats) -> None:
    """Add patches of shade that have swayed since the background was learnt."""
    rng = painter.rng
    shade = (0.5 + painter.texture(4, 6) * rng.uniform(0.7, 2.5)).clip(0, 1)
    depth, sway = rng.uniform(0.12, 0.55), np.column_stack([np.eye(2), rng.normal(0, [4, 1.5])])
    earlier = cv2.warpAffine(shade, sway, SIZE, borderMode=cv2.BORDER_REFLECT)
    seen *= triple(1 - depth * shade)
    behind *= triple(1 - depth * cv2.GaussianBlur(earlier, (0, 0), rng.uniform(0.3, 3)))


def lamp(painter: Painter, seen: Floats) -> Floats:
    """Add a pool of light or of shade that the background lacks, and return its strength."""
    rng, (rows, columns) = painter.rng, np.indices(SIZE[::-1], np.float32)
    (x, y), (wide, tall) = rng.normal((32, 40), 12), rng.uniform((10, 20), (45, 60))
    pool = np.exp(
        -((((columns - x) / wide) ** 2 + ((rows - y) / tall) ** 2) ** rng.uniform(0.7, 2))
    )
    gain = rng.lognormal(0, 0.2) * np.exp(rng.normal(0.2, 0.4) * (pool - 0.5))
    seen += np.float32(rng.random() * painter.chance(0.4)) * (triple(seen[..., 1]) - seen)
    seen *= triple(gain) * rng.lognormal(0, 0.06, 3).astype(np.float32)
    return np.asarray(pool, np.float32)


def threads(painter: Painter, seen: Floats, behind: Floats) -> None:
    """Add lit strands close to the lens, such as a web, grass or rain."""
    rng = painter.rng
    for _ in range(rng.integers(1, 4)):
        ends = (
            rng.uniform(-10, 74, 2)
            if painter.chance(0.4)
            else rng.uniform(0, 64) + rng.normal(0, 8, 2)
        )
        width, strength, blur = int(rng.integers(1, 4)), rng.uniform(0.15, 0.7), rng.uniform(0.5, 2)
        for picture in (seen, behind)[: 1 + painter.chance(0.7)]:
            columns = (
                np.linspace(ends[0], ends[1], 7)
                + rng.normal(0, 6)
                + rng.normal(0, 5) * np.sin(np.linspace(0, 3, 7))
            )
            line = np.column_stack([columns, np.linspace(-5, 85, 7)]).astype(np.int32)
            glow = cv2.polylines(np.zeros(SIZE[::-1], np.float32), [line], False, strength, width)
            if painter.chance(0.3):
                cv2.circle(
                    glow, line[rng.integers(1, 6)].tolist(), int(rng.integers(2, 7)), 0.9, -1
                )
            picture += triple(cv2.GaussianBlur(glow, (0, 0), blur)) * (255 - picture)


def umbrella(painter: Painter, seen: Floats, cover: Floats) -> None:
    """Add an umbrella, and remove from `cover` the part of the head that it hides."""
    rng, (_, top, _, height) = painter.rng, cv2.boundingRect((cover > 0.5).astype(np.uint8))
    if height < 20:
        return
    centre = (
        int(cover[top : top + height // 6].sum(axis=0).argmax() + rng.normal(0, 3)),
        int(top + rng.normal(0, 1.5)),
    )
    axes = (height * rng.uniform([0.2, 0.08], [0.36, 0.17])).astype(int).tolist()
    canopy = cv2.ellipse(np.zeros_like(cover), centre, axes, rng.normal(0, 8), 180, 360, 1, -1)
    colour = 10 + 230 * rng.random() ** 2.5 + rng.normal(0, 12, 3)
    seen += triple(canopy) * (colour.astype(np.float32) - seen)
    cover *= 1 - canopy


def wet_ground(painter: Painter, seen: Floats, scene: Floats, cover: Floats) -> None:
    rng, (_, top, _, height) = painter.rng, cv2.boundingRect((cover > 0.5).astype(np.uint8))
    rows, columns = np.indices(SIZE[::-1], np.float32)
    ripples = np.float32(rng.uniform(0, 1.5)) * np.sin(rows * np.float32(rng.uniform(0.3, 1.2)))
    mirrored = cv2.remap(
        (seen - scene) * triple(cover),
        columns + ripples,
        2 * (top + height) - 1 - rows,
        cv2.INTER_LINEAR,
    )
    seen += (
        rng.uniform(0.1, 0.65)
        * cv2.GaussianBlur(mirrored, (0, 0), rng.uniform(0.4, 1.8))
        * triple(1 - cover)
    )


def spoil(painter: Painter, seen: Floats, behind: Floats, scene: Floats, cover: Floats) -> None:
    """Add each nuisance at random. `scene` has no people, and `cover` is the people's mask."""
    if painter.chance(0.1):
        wet_ground(painter, seen, scene, cover)
    if painter.chance(0.07):
        umbrella(painter, seen, cover)
    if painter.chance(0.06):
        lamp(painter, seen)
    if painter.chance(0.16):
        dapple(painter, seen, behind)
    if painter.chance(0.1):
        threads(painter, seen, behind)
