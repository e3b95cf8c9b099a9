"""The gait network and its loss."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.arrays import Image
from edgegait.gait.silhouette import HEIGHT, WIDTH
from edgegait.gait.templates import PHASES
from edgegait.lab.training.gait_augment import augment, builds
from edgegait.lab.training.gait_data import People, real_walks, rendered_walks
from edgegait.lab.training.layers import Residual, conv
from edgegait.lab.training.loop import Task
from edgegait.lab.training.recipe import GaitRecipe

STRIPS, PER_STRIP = HEIGHT // 4, 32
_CYCLES_EACH = 4


class GaitNet(nn.Module):
    """(n, HEIGHT, WIDTH, PHASES) bytes to (n, STRIPS * PER_STRIP) numbers."""

    def __init__(self, recipe: GaitRecipe) -> None:
        super().__init__()
        half, quarter, top = recipe.channels
        stages = [[Residual(c) for _ in range(n)] for c, n in zip(recipe.channels, recipe.blocks, strict=True)]
        self.stem = conv(PHASES, half, size=4, stride=2)
        self.row_bias = nn.Parameter(torch.zeros(half, HEIGHT // 2, 1))  # a head is not a knee
        self.body = nn.Sequential(*stages[0], conv(half, quarter, stride=2), *stages[1], conv(quarter, top), *stages[2])
        self.project = nn.Parameter(torch.randn(STRIPS, top, PER_STRIP) / top**0.5)
        self.centre = nn.BatchNorm1d(STRIPS * PER_STRIP, affine=False)

    def strips(self, templates: Tensor) -> Tensor:
        stem = self.stem((templates.float() - 128).permute(0, 3, 1, 2))
        maps = self.body(stem + self.row_bias.to(stem.dtype))
        pooled = functional.max_pool2d(maps, (1, WIDTH // 4)) + functional.avg_pool2d(maps, (1, WIDTH // 4))
        strips: Tensor = pooled[..., 0].permute(2, 0, 1) @ self.project
        return strips.transpose(0, 1).float()

    def forward(self, templates: Tensor) -> Tensor:
        vectors: Tensor = self.centre(self.strips(templates).flatten(1))
        return vectors


class GaitTask(Task):
    input_name = "templates"

    def __init__(self, recipe: GaitRecipe, rng: np.random.Generator, data: Path, cache: Path) -> None:
        super().__init__()
        self._recipe, self._rng = recipe, rng
        population = recipe.rendered_population
        self._real = People(cache / "real.npz", real_walks(data))
        self._rendered = People(cache / f"rendered-{population}.npz", rendered_walks(population))
        classes = len(self._real) * recipe.reshapings + population
        self._builds = builds(classes)
        self._builds[: len(self._real)] = self._builds[-population:] = 0
        self.network = GaitNet(recipe)
        self.prototypes = nn.Parameter(torch.randn(STRIPS, PER_STRIP, classes) * 0.1)

    def batch(self) -> tuple[Tensor, Tensor]:
        recipe, rng = self._recipe, self._rng
        real = rng.choice(len(self._real), recipe.real_people, replace=False)
        rendered = rng.choice(len(self._rendered), recipe.rendered_people, replace=False)
        cycles = [self._real.cycles(person, _CYCLES_EACH, rng) for person in real]
        cycles += [self._rendered.cycles(person, _CYCLES_EACH, rng) for person in rendered]
        shapes = rng.integers(recipe.reshapings, size=len(real)) * (rng.random(len(real)) < 0.7)
        people = [real + len(self._real) * shapes, len(self._builds) - 1 - rendered]
        labels = torch.from_numpy(np.concatenate(people).repeat(_CYCLES_EACH))
        templates = torch.from_numpy(np.concatenate(cycles)).permute(0, 3, 1, 2).contiguous() / 255
        templates = augment(templates, self._builds[labels], recipe)
        return (templates * 255).permute(0, 2, 3, 1).contiguous(), labels

    def loss(self) -> Tensor:
        templates, labels = self.batch()
        with torch.autocast("cpu", torch.bfloat16):
            vectors = self.network(templates)
        strips = functional.normalize(vectors.view(-1, STRIPS, PER_STRIP).transpose(0, 1), dim=2)
        cosines = (strips @ functional.normalize(self.prototypes, dim=1)).permute(1, 2, 0)
        margin = 0.1 * functional.one_hot(labels, cosines.shape[1])[..., None]
        named = functional.cross_entropy(16 * (cosines - margin), labels[:, None].expand(-1, STRIPS), label_smoothing=0.1)
        return named + 4 * _triplet_loss(strips)

    def examples(self) -> Iterator[Image]:
        for _ in range(8):
            yield self.batch()[0].clamp(0, 255).to(torch.uint8).numpy()


def _triplet_loss(strips: Tensor, margin: float = 0.2) -> Tensor:
    """The mean over violated triplets, for unit vectors (STRIPS, n, size) grouped by person."""
    distances = (2 - 2 * strips @ strips.transpose(1, 2)).clamp(min=1e-6).sqrt()
    person = torch.arange(strips.shape[1]) // _CYCLES_EACH
    same = person[:, None] == person
    near = distances[:, same & ~torch.eye(len(person), dtype=torch.bool)].view(len(strips), len(person), -1, 1)
    far = distances[:, ~same].view(len(strips), len(person), 1, -1)
    violations = (near - far + margin).relu().flatten(1)
    return (violations.sum(1) / (violations > 0).sum(1).clamp(min=1)).mean()
