"""Renders video of walks in a textured, noisy scene."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from edgegait.capture.writer import VideoWriter
from edgegait.compute.arrays import Floats, Image
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.figure import Material, Outfit, Solid
from edgegait.synthetic.light import Light, daylight


class Actor(Protocol):
    @property
    def outfit(self) -> Outfit: ...

    @property
    def end_s(self) -> float: ...

    def solids(self, seconds: float) -> list[Solid]: ...


def clouds(
    rng: np.random.Generator, size: tuple[int, int], grain: float, stretch: float = 1
) -> Floats:
    """Smooth noise of about unit spread, with features `grain` pixels high."""
    shape = int(size[1] / grain) + 2, int(size[0] / (grain * stretch)) + 2
    noise = rng.standard_normal(shape, np.float32)
    smooth: Floats = cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC).astype(np.float32)
    return smooth


def triple(plane: Floats) -> Floats:
    """The plane in each of three channels, which is much faster to use than broadcasting."""
    return cv2.cvtColor(plane.astype(np.float32, copy=False), cv2.COLOR_GRAY2BGR)


@cache
def _palette(seed: int) -> Floats:
    rng = np.random.default_rng([seed, 3])
    palette = rng.uniform(15, 85, (len(Material) + 1, 1)) + rng.uniform(
        0, 45, (len(Material) + 1, 3)
    )
    palette[Material.TOP] = rng.permutation(
        [rng.uniform(20, 60), rng.uniform(20, 140), rng.uniform(120, 230)]
    )
    palette[Material.SLEEVE] = palette[Material.TOP] * 0.85
    palette[Material.SKIN] = np.array([150, 175, 225]) * rng.uniform(0.35, 1)
    return palette


@dataclass(frozen=True)
class Scene:
    camera: Camera = field(default_factory=Camera)
    seed: int = 0
    noise: float = 2.5  # grey levels
    sun: tuple[float, float] | None = (0.35, -0.15)
    light: Light = daylight

    @cached_property
    def backdrop(self) -> Floats:
        rng, size = np.random.default_rng([self.seed, 4]), self.camera.size
        picture = np.full((*size[::-1], 3), rng.uniform(125, 165, 3), np.float32)
        foot_of_wall = max(int(self.camera.project(np.array([[0.0, 0, 14]]))[0][0, 1]), 0)
        picture[:foot_of_wall] = rng.uniform(120, 190, 3)
        for across in range(-12, 13):
            for joint in (
                [[across, 0, 1], [across, 0, 14]],
                [[-12, 0, 2 + across / 2 + 6], [12, 0, 2 + across / 2 + 6]],
            ):
                ends = self.camera.project(np.array(joint, float))[0].astype(np.int32)
                cv2.polylines(picture, [ends], False, (112, 116, 118))
        grain = 7 * clouds(rng, size, 30) + 4 * clouds(rng, size, 3, 2)
        return np.asarray(picture + grain[..., None])

    def frame(self, walks: Sequence[Actor], seconds: float) -> Image:
        picture, bodies = self.backdrop.copy(), np.zeros(self.camera.size[::-1], bool)
        present = [(solids, walk) for walk in walks if (solids := walk.solids(seconds))]
        if self.sun and present:
            shadow = self.camera.paint_shadow(
                [s for solids, _ in present for s in solids], self.sun
            )
            picture *= triple(1 - 0.3 * cv2.blur((shadow > 0).astype(np.float32), (3, 3)))
        for solids, walk in sorted(present, key=lambda figure: -figure[0][0][1][0, 2]):
            materials = self.camera.paint(solids)
            body = materials > 0
            bodies |= body
            pixels = np.flatnonzero(body)
            picture.reshape(-1, 3)[pixels] = _palette(walk.outfit.colours)[materials.take(pixels)]
        rng = np.random.default_rng([self.seed, round(seconds * 1000)])
        grain = self.noise * rng.standard_normal(picture.shape[:2], np.float32)
        lit = self.light(cv2.GaussianBlur(picture, (3, 3), 0.5), bodies, seconds) + triple(grain)
        return np.asarray(lit.clip(0, 255), np.uint8)

    def film(self, walks: Sequence[Actor], fps: float = 25) -> Iterator[tuple[Image, float]]:
        """Frames and their times, until a second after the last walk."""
        end_s = max((walk.end_s for walk in walks), default=0) + 1
        for seconds in np.arange(0, end_s, 1 / fps).tolist():
            yield self.frame(walks, seconds), seconds

    def save(self, walks: Sequence[Actor], path: Path, fps: float = 25) -> Path:
        with VideoWriter(path, fps) as writer:
            for frame, _ in self.film(walks, fps):
                writer.write(frame)
        return path
