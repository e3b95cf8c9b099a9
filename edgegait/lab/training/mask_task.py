"""The mask refiner's network and loss."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.compute.arrays import Image
from edgegait.compute.runtime import shipped
from edgegait.lab.training.inherit import inherit_layers
from edgegait.lab.training.layers import Residual, conv, half_precision
from edgegait.lab.training.loop import Task
from edgegait.lab.training.mask_data import mask_sample
from edgegait.lab.training.painter import Painter
from edgegait.lab.training.recipe import MaskRecipe
from edgegait.vision import refiner

_REMEMBERED_CROPS = 20_000


class MaskNet(nn.Module):
    """A U-Net from (n, height, width, CHANNELS) bytes to (n, 1, height, width) log odds."""

    def __init__(self) -> None:
        super().__init__()
        self.to_quarter = nn.Sequential(
            conv(refiner.CHANNELS, 16, size=4, stride=2), conv(16, 32, size=4, stride=2)
        )
        self.context = nn.Sequential(
            conv(32, 48, stride=2),
            Residual(48),
            Residual(48),
            Residual(48),
            conv(48, 32, size=1),
            nn.Upsample(scale_factor=2),
        )
        # Each cell predicts its own 4x4 pixels, which is far cheaper than enlarging twice more.
        self.outline = nn.Sequential(
            Residual(32),
            conv(32, 48),
            conv(48, 48, size=1),
            nn.Conv2d(48, 16, 1),
            nn.PixelShuffle(4),
        )

    def forward(self, crops: Tensor) -> Tensor:
        quarter = self.to_quarter((crops.float() - 128).permute(0, 3, 1, 2))
        log_odds: Tensor = self.outline(quarter + self.context(quarter))
        return log_odds


class MaskTask(Task):
    input_name = refiner.INPUT
    free_axes: ClassVar = {0: "count", 2: "width"}

    def __init__(self, recipe: MaskRecipe, rng: np.random.Generator, data: Path | None) -> None:
        super().__init__()
        self.network = MaskNet()
        self._recipe, self._rng, self._painter = recipe, rng, Painter(rng, data)
        self._recent: deque[tuple[Image, Image]] = deque(maxlen=_REMEMBERED_CROPS)
        if recipe.start_from_shipped:
            crops = torch.from_numpy(np.concatenate(list(self.examples())))
            inherit_layers(shipped("mask.onnx"), self.network, crops)

    def loss(self) -> Tensor:
        self._recent.extend(mask_sample(self._painter) for _ in range(self._recipe.fresh))
        picks = [
            self._recent[i] for i in self._rng.integers(len(self._recent), size=self._recipe.batch)
        ]
        crops, coverage = (torch.from_numpy(np.stack(part)) for part in zip(*picks, strict=True))
        if self._rng.random() < 0.5:
            crops, coverage = crops.flip(2), coverage.flip(2)
        margin = int(self._rng.choice([0, 8, 12]))  # the pipeline's crops vary in width
        columns = slice(margin, crops.shape[2] - margin)
        with half_precision():
            log_odds = self.network(crops[:, :, columns])
        truth = coverage[:, None, :, columns] / 255
        return functional.binary_cross_entropy_with_logits(log_odds.float(), truth)

    def examples(self) -> Iterator[Image]:
        for _ in range(16):
            yield np.stack([mask_sample(self._painter)[0] for _ in range(16)])
