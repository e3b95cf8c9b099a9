"""Makes more people of the few who were filmed, by giving each several builds and swings."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgegait.compute.arrays import Image
from edgegait.gait.silhouette import HEIGHT, WIDTH
from edgegait.lab.training.gait_augment import X, Y
from edgegait.lab.training.gait_data import People


class Builds:
    """The people as they were filmed come first, and then each further build of them in turn."""

    def __init__(self, people: People, each: int) -> None:
        self._people, self._each = people, each

    def __len__(self) -> int:
        return len(self._people) * self._each

    def cycles(self, person: int, count: int, rng: np.random.Generator) -> Image:
        build, filmed = divmod(person, len(self._people))
        templates = self._people.cycles(filmed, count, rng)
        return _rebuilt(templates, np.random.default_rng(person)) if build else templates


def _rebuilt(templates: Image, rng: np.random.Generator) -> Image:
    def from_head_to_foot(spread: float, knots: int) -> Tensor:
        values = torch.tensor(rng.normal(0, spread, (1, 1, knots))).float()
        return functional.interpolate(values, HEIGHT, mode="linear", align_corners=True).mT

    across = (X - from_head_to_foot(0.025, 5)) / from_head_to_foot(0.07, 8).exp()
    down = Y + from_head_to_foot(0.04, 5) * (1 - Y**4)
    grid = torch.stack([across, down.expand(1, HEIGHT, WIDTH)], 3)
    pictures = torch.from_numpy(templates).permute(0, 3, 1, 2).float()
    swung = pictures.mean(1, keepdim=True).lerp(pictures, from_head_to_foot(0.18, 4).exp())
    warped = functional.grid_sample(
        swung.clamp(0, 255), grid.expand(len(pictures), -1, -1, -1), align_corners=False
    )
    return warped.permute(0, 2, 3, 1).round().byte().numpy()
