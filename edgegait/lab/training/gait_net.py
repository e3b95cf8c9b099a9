"""The gait network."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.gait.embedding import PER_STRIP, STRIPS
from edgegait.gait.silhouette import HEIGHT, WIDTH
from edgegait.gait.templates import PHASES
from edgegait.lab.training.layers import conv

CHANNELS = 512
_STEP = PHASES // 2


class Trunk(nn.Module):
    """Maps (n, HEIGHT, WIDTH, PHASES) bytes to (n, CHANNELS, STRIPS) horizontal strip features.

    The first layers see each of the two steps alone, so it does not matter which foot leads. The
    trunk is shallow and wide because, with so few people to learn from, many local features
    generalise better than deep ones.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv(_STEP, 32, size=4, stride=2)
        # A bias for each position lets the filters tell a head from a knee, or a back from a chest.
        self.place_bias = nn.Parameter(torch.zeros(32, HEIGHT // 2, WIDTH // 2))
        self.each_step = nn.Sequential(conv(32, 64), nn.MaxPool2d(2))
        self.both_steps = nn.Sequential(conv(64, 128), conv(128, CHANNELS, size=1))

    def forward(self, templates: Tensor) -> Tensor:
        centred = templates.float() - 128
        stem = self.stem(
            torch.cat([centred[..., :_STEP], centred[..., _STEP:]]).permute(0, 3, 1, 2)
        )
        first, second = self.each_step(stem + self.place_bias.to(stem.dtype)).chunk(2)
        maps, across = self.both_steps(torch.maximum(first, second)), (1, WIDTH // 4)
        return (functional.max_pool2d(maps, across) + functional.avg_pool2d(maps, across))[..., 0]


class Embedder(nn.Module):
    """Projects the trunk's features to (n, STRIPS * PER_STRIP) embeddings."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Parameter(torch.randn(STRIPS, CHANNELS, PER_STRIP) / CHANNELS**0.5)
        self.centre = nn.BatchNorm1d(STRIPS * PER_STRIP, affine=False)

    def forward(self, features: Tensor) -> Tensor:
        strips = (features.permute(2, 0, 1) @ self.project).transpose(0, 1)
        vectors: Tensor = self.centre(strips.float().flatten(1))
        return vectors


def strips_of(vectors: Tensor) -> Tensor:
    """Embeddings as (STRIPS, n, PER_STRIP) unit vectors."""
    return functional.normalize(vectors.view(-1, STRIPS, PER_STRIP).transpose(0, 1), dim=2)
