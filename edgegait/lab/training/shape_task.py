"""The shape network, and the battered rendered outlines that it learns from."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.compute.arrays import Image
from edgegait.lab.training.figures import figure
from edgegait.lab.training.layers import conv, half_precision
from edgegait.lab.training.loop import Task
from edgegait.lab.training.recipe import ShapeRecipe
from edgegait.synthetic import household
from edgegait.synthetic.figure import Shape, walker
from edgegait.synthetic.scene import clouds
from edgegait.vision.shapes import CELL, INPUT, Kind, outline

_FIGURES = 2500
_SHEET = (160, 120)
_CAST: list[tuple[Shape, Kind]] = [
    *[(walker, Kind.WALKER)] * 6,
    (walker, Kind.ENCUMBERED),  # in a group
    (household.with_pram, Kind.ENCUMBERED),
    (household.in_wheelchair, Kind.ENCUMBERED),
    (household.hand_in_hand, Kind.ENCUMBERED),
    *[(household.dog, Kind.THING)] * 2,
    (household.car, Kind.THING),
]


class ShapeNet(nn.Module):
    """Outlines to (n, kinds) scores."""

    def __init__(self) -> None:
        super().__init__()
        stages = conv(CELL**2, 32), conv(32, 48, 3, 2), conv(48, 64, 3, 2)
        self.layers = nn.Sequential(
            *stages, nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Conv2d(64, len(Kind), 1)
        )

    def forward(self, outlines: Tensor) -> Tensor:
        scores: Tensor = self.layers(outlines.float().permute(0, 3, 1, 2) / 255).flatten(1)
        return scores


class ShapeTask(Task):
    input_name = INPUT

    def __init__(self, recipe: ShapeRecipe, rng: np.random.Generator) -> None:
        super().__init__()
        self.network = ShapeNet()
        self._recipe, self._rng = recipe, rng
        self._noise = [clouds(rng, _SHEET, grain) for grain in (2, 3, 5, 8, 14) for _ in range(40)]

    def loss(self) -> Tensor:
        outlines, kinds = self._batch()
        with half_precision():
            scores = self.network(torch.from_numpy(outlines))
        return functional.cross_entropy(scores.float(), torch.tensor(kinds), label_smoothing=0.02)

    def examples(self) -> Iterator[Image]:
        return (self._batch()[0] for _ in range(8))

    def _batch(self) -> tuple[Image, list[Kind]]:
        cast = [_CAST[i] for i in self._rng.integers(len(_CAST), size=self._recipe.batch)]
        return np.stack([self._sample(*role) for role in cast]), [kind for _, kind in cast]

    def _sample(self, shape: Shape, kind: Kind) -> Image:
        rng, mask = self._rng, self._placed(shape, 0)
        if shape is walker and kind is Kind.ENCUMBERED:
            for _ in range(rng.integers(1, 4)):
                mask |= self._placed(walker, rng.choice([-1, 1]) * rng.uniform(10, 28))
        left, top, width, height = cv2.boundingRect(mask)
        if kind is not Kind.THING and rng.random() < 0.4:  # a load, a skirt, a hood
            centre = (
                int(left + width * rng.uniform(0.2, 0.8)),
                int(top + height * rng.uniform(0.1, 0.7)),
            )
            axes = (rng.uniform(0.03, 0.14, 2) * height).astype(int).tolist()
            cv2.ellipse(mask, centre, axes, rng.uniform(0, 180), 0, 360, 255, -1)
        if shape in (walker, household.car) and rng.random() < 0.15:  # near the camera
            mask[top + int(height * rng.uniform(0.4, 0.9)) :] = 0
        soft = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.4, 1.5)).astype(np.float32)
        ragged = soft * (1 + self._noise[rng.integers(len(self._noise))] * rng.uniform(0, 0.45))
        worn = (ragged > rng.uniform(50, 190)) * np.uint8(255)
        mask = worn if worn.any() else mask
        left, top, width, height = cv2.boundingRect(mask)
        return outline(mask[top : top + max(height, 1), left : left + max(width, 1)])

    def _placed(self, shape: Shape, aside: float) -> Image:
        rng = self._rng
        drawn = figure(int(rng.integers(_FIGURES if shape is walker else _FIGURES // 3)), shape)
        scale = (
            rng.uniform(60, 85)
            / max(drawn.height, 1)
            / (1.6 if shape in (household.car, household.dog) else 1)
        )
        linear = scale * np.array(
            [
                [rng.choice([-1, 1]) * rng.uniform(0.8, 1.3), rng.normal(0, 0.08)],
                [rng.normal(0, 0.05), 1],
            ]
        )
        centre = np.array(_SHEET) / 2 + (aside, rng.normal(0, 4))
        placing = np.column_stack([linear, centre - linear @ drawn.centre])
        mask: Image = (
            cv2.warpAffine(drawn.materials, placing, _SHEET, flags=cv2.INTER_NEAREST) > 0
        ) * np.uint8(255)
        if rng.random() < 0.15:  # a scrap of shadow that the refiner left
            shadow = cv2.warpAffine(drawn.shadow, placing, _SHEET)
            mask |= cv2.bitwise_and(
                shadow, cv2.dilate(mask, np.ones(rng.integers(3, 14, 2), np.uint8))
            )
        return mask
