"""Endless rendered crops for the mask refiner, with every nuisance that it must ignore."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image
from edgegait.lab.training import figures
from edgegait.lab.training.figures import Figure
from edgegait.synthetic.figure import Material
from edgegait.synthetic.scene import clouds
from edgegait.vision.refiner import BODY_HEIGHT, CROP_HEIGHT, features

SIZE = (64, CROP_HEIGHT)
_FINE = (2 * SIZE[0], 2 * SIZE[1])
_FIGURES = 5000


class MaskData:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._textures = [
            clouds(rng, (256, 256), grain, stretch)
            for grain in (1, 1.5, 2.5, 4, 7, 12, 25, 50)
            for stretch in (1, 1, 0.3, 4)
        ]

    def sample(self) -> tuple[Image, Image]:
        """The refiner's input, and how much of each pixel the foreground covers (0 to 255)."""
        scene = self._backdrop()
        seen, behind, truth = scene.copy(), scene, np.zeros(SIZE[::-1], np.float32)
        look = int(self._rng.integers(1 << 30))
        figure = self._any_figure()
        if self._chance(0.28):  # someone stood in view when the background was learnt
            ghost = figure if self._chance(0.4) else self._any_figure()
            behind, opacity = scene.copy(), min(self._rng.uniform(0.2, 3), 1)
            self._draw(behind, scene, ghost, look, 9, opacity, further_off=self._chance(0.5))
        if self._chance(0.15):  # or only their shadow was, or a patch of other light
            behind = behind.copy()
            self._draw(behind, scene, self._any_figure(), look, spread=20, opacity=0)
            a, b = self._rng.integers(-20, 90, (2, 2)).tolist()
            patch = cv2.rectangle(np.zeros_like(truth), a, b, self._rng.normal(-0.05, 0.15), -1)
            behind *= _triple(1 + patch)
        if self._chance(0.12):
            other = self._any_figure()
            truth = self._draw(seen, scene, other, look + 1, spread=22)
        if self._chance(0.8):
            truth = np.maximum(truth, self._draw(seen, scene, figure, look, spread=4))
        elif self._chance(0.6):
            self._draw(seen, scene, figure, look, spread=20, opacity=0)
        seen_bytes, behind_bytes = self._photograph(seen, behind)
        coverage = (truth * 255).astype(np.uint8)
        if self._chance(0.25):  # the edge of the frame
            rows, columns = self._rng.integers(1, 14), self._rng.integers(1, 36)
            edges = [np.s_[:rows], np.s_[-rows:], np.s_[:, :columns], np.s_[:, -columns:]]
            for edge in self._rng.choice(4, self._rng.integers(1, 3)):
                for picture in seen_bytes, behind_bytes, coverage:
                    picture[edges[edge]] = 0
        return features(seen_bytes, behind_bytes), coverage

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _any_figure(self) -> Figure:
        return figures.figure(int(self._rng.integers(_FIGURES)))

    def _texture(self, finest: int = 0, coarsest: int = 7) -> Floats:
        sheet = self._textures[self._rng.integers(4 * finest, 4 * coarsest + 4)]
        left, top = self._rng.integers(0, 170, 2)
        return sheet[top : top + SIZE[1], left : left + SIZE[0]]

    def _backdrop(self) -> Floats:
        rng = self._rng
        base = rng.uniform(30, 250) + rng.normal(0, 14, 3)
        scene = np.full((*SIZE[::-1], 3), base, np.float32)
        for _ in range(rng.choice([0, 0, 1, 2, 4, 9])):
            colour = (base + rng.normal(0, 50) + rng.normal(0, 12, 3)).clip(5, 260).tolist()
            a, b = rng.integers(-30, 100, (2, 2)).tolist()
            if self._chance(0.6):
                cv2.rectangle(scene, a, b, colour, -1)
            else:
                cv2.line(scene, a, b, colour, int(rng.integers(1, 5)))
        shade = (
            self._texture(5) * rng.uniform(0, 0.12)
            + self._texture(0, 4) * rng.uniform(0, 0.45) ** 2
        )
        return scene * _triple(1 + shade)

    def _draw(
        self,
        picture: Floats,
        scene: Floats,
        figure: Figure,
        look: int,
        spread: float,
        opacity: float = 1,
        further_off: bool = False,
    ) -> Floats:
        """Add a figure and its shadows to `picture`; return the figure's coverage."""
        placing = self._placing(figure, spread, further_off)
        materials = cv2.warpAffine(figure.materials, placing, _FINE, flags=cv2.INTER_NEAREST)
        if self._chance(0.2):
            self._add_load(materials)
        if self._chance(0.5):  # real outlines are lumpier than solids
            wobble = [
                cv2.resize(self._texture(3, 5), _FINE) * self._rng.uniform(0.3, 1.2) for _ in "xy"
            ]
            rows, columns = np.indices(_FINE[::-1], np.float32)
            materials = cv2.remap(
                materials, columns + wobble[0], rows + wobble[1], cv2.INTER_NEAREST
            )
        cover = _halve((materials > 0).astype(np.float32))
        ground = _halve(cv2.warpAffine(figure.shadow, placing, _FINE)) / np.float32(255)
        picture *= _triple(self._shadows(cover, ground))
        palette = _clothes(np.random.default_rng(look), scene)
        colours = _halve(palette.take(np.asarray(materials, np.uint8), axis=0))
        folds = self._texture(1, 4) * self._rng.uniform(0, 0.16) + self._texture(
            4, 6
        ) * self._rng.uniform(0, 0.15)
        colours *= _triple(1 + folds)
        if self._chance(0.25):  # prints and stripes
            printed = (
                (self._texture(2, 5) > self._rng.uniform(0, 1.5))
                * cover
                * np.isin(materials[::2, ::2], (Material.TOP, Material.BAG))
            )
            colours += _triple(printed) * self._rng.normal(0, 50, 3).astype(np.float32)
        picture += opacity * (colours - picture * _triple(cover))
        return cover

    def _placing(self, figure: Figure, spread: float, further_off: bool) -> Floats:
        rng = self._rng
        zoom, drop = rng.uniform(0.86, 1.14), rng.normal(0, 3)
        if further_off:  # smaller, with the head at about the same place
            zoom = rng.uniform(0.45, 1)
            drop = (zoom - 1) * BODY_HEIGHT / 2 + rng.normal(-2, 4)
        elif self._chance(0.14):
            zoom = rng.uniform(1.15, 2.6)
            drop = (zoom - 1) * BODY_HEIGHT / 2 * rng.choice([1, 1, 1, -1])
        elif self._chance(0.12 + spread / 50):
            zoom = rng.uniform(0.4, 0.9)
            drop = rng.uniform(-1, 1) * (1 - zoom) * BODY_HEIGHT / 2
        scale = 2 * zoom * BODY_HEIGHT / figure.height
        linear = scale * np.array(
            [[rng.uniform(0.85, 1.2), rng.normal(0, 0.06)], [rng.normal(0, 0.04), 1]]
        )
        target = np.array(SIZE) + 2 * np.array([rng.normal(0, spread), drop])
        return np.column_stack([linear, target - linear @ figure.centre])

    def _add_load(self, materials: Image) -> None:
        rows, columns = materials.nonzero()
        if len(rows):
            at = self._rng.integers(len(rows) * 3 // 4 + 1)
            axes = self._rng.integers(4, 17, 2).tolist()
            cv2.ellipse(
                materials,
                (int(columns[at]), int(rows[at])),
                axes,
                self._rng.uniform(0, 180),
                0,
                360,
                int(Material.BAG),
                -1,
            )

    def _shadows(self, cover: Floats, ground: Floats) -> Floats:
        rng = self._rng
        light = np.ones_like(cover)
        if self._chance(0.55):
            light *= 1 - rng.uniform(0.1, 0.85) * cv2.GaussianBlur(
                ground, (0, 0), 0.3 + 3 * rng.random() ** 3
            )
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):  # on a wall
            move = np.array(
                [
                    [rng.uniform(0.9, 1.3), 0, rng.normal(-2, 10)],
                    [0, rng.uniform(0.8, 1.1), rng.normal(3, 5)],
                ]
            )
            wall = cv2.GaussianBlur(
                cv2.warpAffine(cover, move, SIZE), (0, 0), 0.9 + 5 * rng.random() ** 1.5
            )
            light *= 1 - rng.uniform(0.08, 0.6) * wall
        if self._chance(0.12):  # mirrored in the floor
            _, top, _, height = cv2.boundingRect((cover > 0.5).astype(np.uint8))
            mirrored = cv2.warpAffine(
                cover, np.array([[1.0, 0, 0], [0, -1, 2 * (top + height) - 2]]), SIZE
            )
            light *= 1 - rng.uniform(-0.1, 0.4) * cv2.GaussianBlur(
                mirrored, (0, 0), rng.uniform(0.6, 2)
            )
        return light

    def _photograph(self, seen: Floats, behind: Floats) -> tuple[Image, Image]:
        rng = self._rng
        drift = 1 + rng.normal(0, 0.025) + self._texture(6) * rng.uniform(0, 0.27) ** 2
        behind = behind * _triple(drift) + rng.normal(0, 1.2, 3).astype(np.float32)
        if self._chance(0.45):
            shake = np.column_stack([np.eye(2), rng.normal(0, rng.choice([0.5, 0.8, 2]), 2)])
            behind = cv2.warpAffine(behind, shake, SIZE, borderMode=cv2.BORDER_REPLICATE)
        exposure = rng.uniform(0.15, 0.7) if self._chance(0.12) else 1
        blur, halo = 0.3 + 0.8 * rng.random() ** 2, rng.uniform(0, 0.9) * self._chance(0.4)
        noise, grey, quality = (
            0.4 + 7 * rng.random() ** 3,
            self._chance(0.5),
            int(rng.integers(55, 130)),
        )
        coarseness = rng.uniform(1, 2.4) if self._chance(0.25) else 1  # a far body is enlarged
        sensor = round(SIZE[0] / coarseness), round(SIZE[1] / coarseness)
        photos = []
        for picture, grain in (seen, noise), (behind, noise * rng.uniform(0.2, 1)):
            picture = cv2.GaussianBlur(cv2.resize(picture, sensor), (5, 5), blur)
            picture = cv2.addWeighted(
                picture, exposure * (1 + halo), cv2.blur(picture, (3, 3)), -exposure * halo, 0
            )
            photo: Image = (
                (picture + _triple(grain * self._texture(0, 1)[: sensor[1], : sensor[0]]))
                .clip(0, 255)
                .astype(np.uint8)
            )
            if grey:
                photo = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
            if quality < 100:
                packed = cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
                photo = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
            photos.append(cv2.resize(photo, SIZE))
        return photos[0], photos[1]


def _clothes(rng: np.random.Generator, scene: Floats) -> Floats:
    """A colour for each material: often dark, and often close to the scene's own."""
    count = len(Material) + 1
    wall = scene[rng.integers(SIZE[1]), SIZE[0] // 2]
    palette = (
        8
        + 235 * rng.random((count, 1)) ** 1.7
        + rng.normal(0, 1, (count, 3)) * rng.uniform(0, 6, (count, 1)) ** 2
    )
    palette[Material.SKIN] = np.array([150, 175, 225]) * rng.uniform(0.25, 1.1)
    alike = rng.random(count) < 0.25
    palette[alike] = (wall * rng.normal(0.93, 0.14, (count, 1)) + rng.normal(0, 3, (count, 3)))[
        alike
    ]
    if rng.random() < 0.8:
        palette[Material.SLEEVE] = palette[Material.TOP] * rng.normal(1, 0.08)
    palette[0] = 0
    return palette.clip(0, 265).astype(np.float32)


def _triple(plane: Floats) -> Floats:
    return cv2.cvtColor(plane.astype(np.float32, copy=False), cv2.COLOR_GRAY2BGR)


def _halve(fine: Image) -> Image:
    return cv2.resize(fine, SIZE, interpolation=cv2.INTER_AREA)
