"""Video for the protocols: real clips altered to imitate unusual cameras, and painted masks."""

from __future__ import annotations

import runpy
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from edgegait.capture.sources import open_source
from edgegait.compute.arrays import Image
from edgegait.lab.datasets import FPS, existing
from edgegait.synthetic.figure import Walk
from edgegait.synthetic.scene import Scene, clouds

Frames = Iterable[tuple[Image, float]]
_EMPTY_FRAMES = 12  # before and after a painted walk
ZOOM = 4
_SIZE = (320, 240)
_HORIZON, _CAMERA_M, _FOCAL_PX = 95, 1.3, 400
_FAR_M, _NEAR_M = 7.5, 4.2


@cache
def alterations(data: Path) -> dict[str, Any]:
    return runpy.run_path(str(existing(data.parent / "tools" / "alter_clip.py")))


def altered(data: Path, case: str, clip: Path, **options: object) -> list[tuple[Image, float]]:
    """A clip's frames after one of the cases of `alter_clip.py`, which comes with the data."""
    with TemporaryDirectory() as folder:
        alterations(data)[case](clip, out := Path(folder) / "clip.mkv", **options)
        return list(open_source(str(out)).frames())


def painted(masks: Iterable[Image], ground: int, body: int) -> Iterator[tuple[Image, float]]:
    """Turn whole-frame 0/1 masks into grey video with the given levels and sensor noise."""
    rng, masks = np.random.default_rng(0), list(masks)
    empty = [0 * masks[0]] * _EMPTY_FRAMES
    scene = ground + 5 * clouds(rng, masks[0].shape[::-1], 20)
    grains = [(scene + rng.normal(0, 2, scene.shape)).astype(np.uint8) for _ in range(7)]
    for index, mask in enumerate([*empty, *masks, *empty]):
        frame = np.where(mask, np.uint8(body), grains[index % len(grains)])
        yield cv2.GaussianBlur(frame, (3, 3), 0.6), index / FPS


def with_faces(
    scene: Scene, walkers: Sequence[tuple[Walk, Image | None]], fps: float
) -> Iterator[tuple[Image, float, Image]]:
    """Frames, their times, and enlarged copies in which rendered walkers have real faces.

    Each face is pasted over those that come before it in `walkers`.
    """
    for frame, seconds in scene.film([walk for walk, _ in walkers], fps):
        detail = cv2.resize(frame, None, fx=ZOOM, fy=ZOOM)
        for walk, photo in walkers:
            if photo is not None and (solids := walk.solids(seconds)):
                head = scene.camera.project(solids[1][1])[0] * ZOOM
                (x, y), size = head.mean(axis=0).astype(int), int(np.ptp(head[:, 1]) * 0.75)
                place = detail[y - size : y + size, x - size * 4 // 5 : x + size * 4 // 5]
                if min(x, y) > size and place.size:
                    place[:] = cv2.resize(photo, place.shape[1::-1], interpolation=cv2.INTER_AREA)
        yield frame, seconds, detail


def nearing(masks: Image, person: int) -> Iterator[Image]:
    """Place normalised masks in whole frames, as if the person walked toward a level camera."""
    stature = np.random.default_rng([person, 11]).normal(1.7, 0.08)
    for mask, distance in zip(masks, np.linspace(_FAR_M, _NEAR_M, len(masks)), strict=True):
        scale = _FOCAL_PX * stature / distance / len(mask)
        feet = _HORIZON + _FOCAL_PX * _CAMERA_M / distance
        left, top = (_SIZE[0] - scale * mask.shape[1]) / 2, feet - scale * len(mask)
        placing = np.array([[scale, 0, left], [0, scale, top]])
        yield cv2.warpAffine(mask * np.uint8(255), placing, _SIZE) > 127
