"""The person test's network and loss."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.compute.arrays import Image
from edgegait.lab.training.layers import Residual, conv, half_precision
from edgegait.lab.training.loop import Task
from edgegait.lab.training.painter import Painter
from edgegait.lab.training.person_data import PersonData
from edgegait.lab.training.recipe import PersonRecipe
from edgegait.vision.person import CHANNELS, INPUT, Kind

_REMEMBERED_CROPS = 40_000


class PersonNet(nn.Module):
    """Maps (n, SIDE, SIDE, CHANNELS) bytes to a score for each kind."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv(CHANNELS, 16, size=4, stride=2),
            conv(16, 32, stride=2),
            conv(32, 48, stride=2),
            Residual(48),
            conv(48, 64, stride=2),
            nn.Conv2d(64, 64, 3),
            nn.ReLU(),
            nn.Conv2d(64, len(Kind), 1),
        )

    def forward(self, bodies: Tensor) -> Tensor:
        scores: Tensor = self.layers((bodies.float() - 128).permute(0, 3, 1, 2)).flatten(1)
        return scores


class PersonTask(Task):
    input_name = INPUT

    def __init__(self, recipe: PersonRecipe, rng: np.random.Generator, data: Path | None) -> None:
        super().__init__()
        self.network = PersonNet()
        self._recipe, self._rng, self._data = recipe, rng, PersonData(Painter(rng, data))
        self._recent: deque[tuple[Image, Kind]] = deque(maxlen=_REMEMBERED_CROPS)

    def loss(self) -> Tensor:
        self._recent.extend(self._data.sample() for _ in range(self._recipe.fresh))
        picks = self._rng.integers(len(self._recent), size=self._recipe.batch)
        crops, kinds = zip(*(self._recent[i] for i in picks), strict=True)
        bodies = torch.from_numpy(np.stack(crops))
        with half_precision():
            scores = self.network(bodies.flip(2) if self._rng.random() < 0.5 else bodies)
        return functional.cross_entropy(scores.float(), torch.tensor(kinds), label_smoothing=0.02)

    def examples(self) -> Iterator[Image]:
        return (np.stack([self._data.sample()[0] for _ in range(64)]) for _ in range(8))
