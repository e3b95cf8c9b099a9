"""Paints the small crops that the mask and person networks learn from."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image
from edgegait.lab.datasets import CCP_TRAINING, ccp
from edgegait.lab.training import figures
from edgegait.lab.training.figures import Figure
from edgegait.synthetic.figure import Material
from edgegait.synthetic.scene import clouds, triple
from edgegait.vision.refiner import BODY_HEIGHT, CROP_HEIGHT

SIZE = (64, CROP_HEIGHT)
_FINE = (2 * SIZE[0], 2 * SIZE[1])
_FIGURES = 4000
_REAL = 0.35  # the share of figures that are real people, if there is data


class Painter:
    """Paints pictures in float BGR. `photograph` turns them into bytes, as a camera would."""

    def __init__(self, rng: np.random.Generator, data: Path | None) -> None:
        self.rng = rng
        self._textures = [
            clouds(rng, (256, 256), grain, stretch)
            for grain in (1, 1.5, 2.5, 4, 7, 12, 25, 50)
            for stretch in (1, 1, 0.3, 4)
        ]
        photos = list(ccp(data, CCP_TRAINING)) if data else []
        self._real = [Figure.real(photo, mask) for photo, mask in photos if mask.any()]
        sides = (photo[:, : cv2.boundingRect(mask)[0]] for photo, mask in photos)
        self._streets = [side for side in sides if side.shape[1] > 20]

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def any_figure(self) -> Figure:
        if self._real and self.chance(_REAL):
            return self._real[self.rng.integers(len(self._real))]
        return figures.figure(int(self.rng.integers(_FIGURES)))

    def texture(self, finest: int = 0, coarsest: int = 7) -> Floats:
        sheet = self._textures[self.rng.integers(4 * finest, 4 * coarsest + 4)]
        left, top = self.rng.integers(0, 170, 2)
        return sheet[top : top + SIZE[1], left : left + SIZE[0]]

    def backdrop(self) -> Floats:
        rng = self.rng
        if self._streets and self.chance(0.3):
            street = self._streets[rng.integers(len(self._streets))]
            rows = rng.integers(40, 150)
            part = street[rng.integers(len(street) - rows) :][:rows]
            part = np.hstack([part, part[:, ::-1]] * 2)[:, : rows * SIZE[0] // SIZE[1]]
            return cv2.resize(part, SIZE).astype(np.float32) * np.float32(rng.uniform(0.5, 1.1))
        base = rng.uniform(30, 250) + rng.normal(0, 14, 3)
        scene = np.full((*SIZE[::-1], 3), base, np.float32)
        for _ in range(rng.choice([0, 0, 1, 2, 4, 9])):
            colour = (base + rng.normal(0, 50) + rng.normal(0, 12, 3)).clip(5, 260).tolist()
            a, b = rng.integers(-30, 100, (2, 2)).tolist()
            if self.chance(0.6):
                cv2.rectangle(scene, a, b, colour, -1)
            else:
                cv2.line(scene, a, b, colour, int(rng.integers(1, 5)))
        shade = (
            self.texture(5) * rng.uniform(0, 0.12) + self.texture(0, 4) * rng.uniform(0, 0.45) ** 2
        )
        return scene * triple(1 + shade)

    def draw(
        self,
        picture: Floats,
        scene: Floats,
        figure: Figure,
        clothes_seed: int,
        spread: float,
        opacity: float = 1,
        further_off: bool = False,
        placing: Floats | None = None,
    ) -> Floats:
        """Add a figure and its shadows to `picture`; return the figure's coverage."""
        placing = self._placing(figure, spread, further_off) if placing is None else placing
        materials = cv2.warpAffine(figure.materials, placing, _FINE, flags=cv2.INTER_NEAREST)
        if figure.photo is None and self.chance(0.2):
            self._add_load(materials)
        if figure.photo is None and self.chance(0.5):  # Real outlines are lumpier than solids.
            wobble = [
                cv2.resize(self.texture(3, 5), _FINE) * self.rng.uniform(0.3, 1.2) for _ in "xy"
            ]
            rows, columns = np.indices(_FINE[::-1], np.float32)
            materials = cv2.remap(
                materials, columns + wobble[0], rows + wobble[1], cv2.INTER_NEAREST
            )
        cover = _halve((materials > 0).astype(np.float32))
        ground = _halve(cv2.warpAffine(figure.shadow, placing, _FINE)) / np.float32(255)
        picture *= triple(self._shadows(cover, ground))
        palette = _clothes(np.random.default_rng(clothes_seed), scene)
        colours = _halve(palette.take(np.asarray(materials, np.uint8), axis=0))
        folds = self.texture(1, 4) * self.rng.uniform(0, 0.16) + self.texture(
            4, 6
        ) * self.rng.uniform(0, 0.15)
        colours *= triple(1 + folds)
        if self.chance(0.25):  # prints and stripes
            printed = (
                (self.texture(2, 5) > self.rng.uniform(0, 1.5))
                * cover
                * np.isin(materials[::2, ::2], (Material.TOP, Material.BAG))
            )
            colours += triple(printed) * self.rng.normal(0, 50, 3).astype(np.float32)
        if figure.photo is not None and clothes_seed % 4:
            tint = np.random.default_rng(clothes_seed).uniform(0.9, 1.1, 3) * (
                0.45 + clothes_seed % 7 / 10
            )
            colours = (
                _halve(cv2.warpAffine(figure.photo, placing, _FINE))
                * triple(cover)
                * tint.astype(np.float32)
            )
        picture += opacity * (colours - picture * triple(cover))
        return cover

    def placing_above(self, figure: Figure) -> Floats:
        """A smaller figure, with its head where a whole one's would be."""
        zoom = self.rng.uniform(0.48, 0.9)
        return self._placed(figure, zoom, (zoom - 1) * BODY_HEIGHT / 2 + self.rng.normal(0, 2), 4)

    def _placing(self, figure: Figure, spread: float, further_off: bool) -> Floats:
        rng = self.rng
        zoom, drop = rng.uniform(0.86, 1.14), rng.normal(0, 3)
        if further_off:  # smaller, with the head at about the same place
            zoom = rng.uniform(0.45, 1)
            drop = (zoom - 1) * BODY_HEIGHT / 2 + rng.normal(-2, 4)
        elif self.chance(0.14):
            zoom = rng.uniform(1.15, 2.6)
            drop = (zoom - 1) * BODY_HEIGHT / 2 * rng.choice([1, 1, 1, -1])
        elif self.chance(0.16 + spread / 50):
            zoom = rng.uniform(0.45, 0.92)
            drop = rng.uniform(-1, 1) * (1 - zoom) * BODY_HEIGHT / 2
        return self._placed(figure, zoom, drop, spread)

    def _placed(self, figure: Figure, zoom: float, drop: float, spread: float) -> Floats:
        rng = self.rng
        scale = 2 * zoom * BODY_HEIGHT / max(figure.height, 1)
        linear = scale * np.array(
            [[rng.uniform(0.85, 1.2), rng.normal(0, 0.06)], [rng.normal(0, 0.04), 1]]
        )
        if self.chance(0.15):  # a rolled camera, or pixels that are not square
            linear = (
                cv2.getRotationMatrix2D((0, 0), rng.normal(0, 10), 1)[:, :2]
                @ linear
                * [[rng.uniform(0.7, 1.1)], [1]]
            )
        target = np.array(SIZE) + 2 * np.array([rng.normal(0, spread), drop])
        return np.column_stack([linear, target - linear @ figure.centre])

    def _add_load(self, materials: Image) -> None:
        rows, columns = materials.nonzero()
        if len(rows):
            at = self.rng.integers(len(rows) * 3 // 4 + 1)
            axes = self.rng.integers(4, 17, 2).tolist()
            cv2.ellipse(
                materials,
                (int(columns[at]), int(rows[at])),
                axes,
                self.rng.uniform(0, 180),
                0,
                360,
                int(Material.BAG),
                -1,
            )

    def _shadows(self, cover: Floats, ground: Floats) -> Floats:
        rng = self.rng
        light = np.ones_like(cover)
        if self.chance(0.55):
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
        return light

    def photograph(self, seen: Floats, behind: Floats) -> tuple[Image, Image]:
        rng = self.rng
        drift = 1 + rng.normal(0, 0.025) + self.texture(6) * rng.uniform(0, 0.27) ** 2
        behind = behind * triple(drift) + rng.normal(0, 1.2, 3).astype(np.float32)
        if self.chance(0.45):
            shake = np.column_stack([np.eye(2), rng.normal(0, rng.choice([0.5, 0.8, 2]), 2)])
            behind = cv2.warpAffine(behind, shake, SIZE, borderMode=cv2.BORDER_REPLICATE)
        exposure = rng.uniform(0.15, 0.7) if self.chance(0.12) else 1
        blur, halo = 0.3 + 0.8 * rng.random() ** 2, rng.uniform(0, 0.9) * self.chance(0.4)
        noise, grey, quality = (
            0.4 + 7 * rng.random() ** 3,
            self.chance(0.5),
            int(rng.integers(55, 130)),
        )
        # A distant body is enlarged, so it has less detail.
        coarseness = rng.uniform(1, 2.4) if self.chance(0.25) else 1
        sensor = round(SIZE[0] / coarseness), round(SIZE[1] / coarseness)
        photos = []
        for picture, grain in (seen, noise), (behind, noise * rng.uniform(0.2, 1)):
            picture = cv2.GaussianBlur(cv2.resize(picture, sensor), (5, 5), blur)
            picture = cv2.addWeighted(
                picture, exposure * (1 + halo), cv2.blur(picture, (3, 3)), -exposure * halo, 0
            )
            photo: Image = (
                (picture + triple(grain * self.texture(0, 1)[: sensor[1], : sensor[0]]))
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
    if rng.random() < 0.08:  # The body is one colour, as in a thermal or backlit picture.
        palette[:] = palette[Material.TOP]
    palette[0] = 0
    return palette.clip(0, 265).astype(np.float32)


def _halve(fine: Image) -> Image:
    return cv2.resize(fine, SIZE, interpolation=cv2.INTER_AREA)
