"""The gait network's batches and loss."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.compute.arrays import Image
from edgegait.errors import InputError
from edgegait.gait.embedding import PER_STRIP, STRIPS
from edgegait.gait.network import INPUT, model_path
from edgegait.lab.training.gait_augment import augment
from edgegait.lab.training.gait_builds import Builds
from edgegait.lab.training.gait_cameras import OddCamera
from edgegait.lab.training.gait_data import People, Walk, rendered_walks
from edgegait.lab.training.gait_head import with_head
from edgegait.lab.training.gait_net import Embedder, Trunk, strips_of
from edgegait.lab.training.gait_teachers import Teachers
from edgegait.lab.training.gait_whitening import whitening
from edgegait.lab.training.inherit import inherit_gait, inherited_whitening
from edgegait.lab.training.layers import half_precision
from edgegait.lab.training.loop import Task
from edgegait.lab.training.recipe import GaitRecipe

_CYCLES_EACH = 4
_RIVALS = 200
_ALIKE_WEIGHT, _TEACHERS_WEIGHT = 3, 10


class GaitTask(Task):
    input_name = INPUT

    def __init__(
        self,
        recipe: GaitRecipe,
        rng: np.random.Generator,
        real: Iterable[Walk],
        data: Path | None,
        cache: Path,
    ) -> None:
        super().__init__()
        self._recipe, self._rng, self._cache = recipe, rng, cache
        population = recipe.rendered_population
        self._real = People(cache / "real.npz", real)
        self._rendered = People(
            cache / f"rendered-{population}.npz", rendered_walks(population, data)
        )
        if len(self._real) < recipe.real_people:
            (cache / "real.npz").unlink()
            raise InputError(
                f"the recipe needs {recipe.real_people} real people, but --data and --clips give"
                f" {len(self._real)}"
            )
        self._builds = Builds(self._real, recipe.builds)
        classes = len(self._builds) + population
        trunk, embedder = Trunk(), Embedder()
        self.network = nn.Sequential(trunk, embedder)
        self.prototypes = nn.Parameter(torch.randn(STRIPS, PER_STRIP, classes) * 0.1)
        if recipe.start_from and not (cache / "checkpoint.pt").exists():
            examples = torch.cat([self.batch()[0] for _ in range(6)])
            inherit_gait(model_path(recipe.start_from), trunk, embedder, examples)
            if recipe.steps and not recipe.teachers:
                self._place_prototypes()

    @torch.no_grad()
    def _place_prototypes(self) -> None:
        """Start each prototype at its person's mean, so early steps keep the inherited weights."""
        self.prototypes.mul_(0.01)
        for _ in range(self.prototypes.shape[2] // 2):
            templates, labels, _ = self.batch()
            strips = self.network(templates).view(-1, STRIPS, PER_STRIP)
            self.prototypes.index_add_(2, labels, strips.permute(1, 2, 0))
        self.prototypes.copy_(0.6 * functional.normalize(self.prototypes, dim=1))

    def batch(self) -> tuple[Tensor, Tensor, Tensor]:
        """Templates, their person labels, and each one's camera, where 0 is undistorted."""
        recipe, rng = self._recipe, self._rng
        real = rng.choice(len(self._builds), recipe.real_people, replace=False)
        rendered = rng.choice(len(self._rendered), recipe.rendered_people, replace=False)
        cycles = [self._builds.cycles(person, _CYCLES_EACH, rng) for person in real]
        cycles += [self._rendered.cycles(person, _CYCLES_EACH, rng) for person in rendered]
        people = [real, len(self._builds) + rendered]
        labels = torch.from_numpy(np.concatenate(people).repeat(_CYCLES_EACH))
        templates = augment(torch.from_numpy(np.concatenate(cycles)), recipe)
        cameras, start = torch.zeros(len(labels), dtype=torch.long), 0
        for door in (half for kind in people for half in np.array_split(kind, 2)):
            rows = slice(start, start := start + len(door) * _CYCLES_EACH)
            if len(door) and rng.random() < recipe.odd_camera:
                templates[rows], cameras[rows] = OddCamera.random(rng)(templates[rows]), start
        return templates, labels, cameras

    @cached_property
    def _teachers(self) -> Teachers:
        return Teachers(self._recipe.teachers, torch.cat([self.batch()[0] for _ in range(30)]))

    def loss(self) -> Tensor:
        templates, labels, cameras = self.batch()
        with half_precision():
            vectors = self.network(templates)
        strips = strips_of(vectors)
        real, classes = self._recipe.real_people * _CYCLES_EACH, len(self._builds)
        if self._recipe.teachers:
            unlike = 1 - (strips * self._teachers(templates)).sum(2).mean()
            rows = slice(real or None)
            return _TEACHERS_WEIGHT * unlike + _triplet_loss(strips[:, rows], cameras[rows])
        # Real and rendered people compete only among themselves. Otherwise the network crowds the
        # rendered ones into a corner, where anyone whom it takes for rendered looks like the rest.
        groups = [
            (slice(0, real), labels[:real], self.prototypes[..., :classes]),
            (slice(real, None), labels[real:] - classes, self.prototypes[..., classes:]),
        ]
        losses = [
            (
                _classification_loss(strips[:, rows], people, prototypes)
                + _triplet_loss(strips[:, rows], cameras[rows])
            )
            * len(people)
            / len(labels)
            for rows, people, prototypes in groups
            if len(people) > _CYCLES_EACH
        ]
        return torch.stack(losses).sum()

    @torch.no_grad()
    def finished(self) -> nn.Module:
        if self._recipe.start_from and not self._recipe.steps:
            last = inherited_whitening(model_path(self._recipe.start_from))
        else:
            last = whitening(self.network, self._real, self._rendered, self._rng)
        whitened = nn.Sequential(self.network, last)
        return with_head(
            whitened, self._real, self._rendered, self._recipe, self._rng, self._cache / "head.pt"
        )

    def examples(self) -> Iterator[Image]:
        for _ in range(8):
            yield self.batch()[0].clamp(0, 255).to(torch.uint8).numpy()


def _classification_loss(strips: Tensor, labels: Tensor, prototypes: Tensor) -> Tensor:
    """A cosine-margin classification loss for each strip, over a random sample of people."""
    rivals = torch.randperm(prototypes.shape[2])[:_RIVALS]
    people, places = torch.unique(torch.cat([labels, rivals]), return_inverse=True)
    prototypes, labels = prototypes[..., people], places[: len(labels)]
    cosines = (strips @ functional.normalize(prototypes, dim=1)).permute(1, 2, 0)
    margin = 0.2 * functional.one_hot(labels, cosines.shape[1])[..., None]
    targets = labels[:, None].expand(-1, STRIPS)
    return functional.cross_entropy(8 * (cosines - margin), targets, label_smoothing=0.1)


def _triplet_loss(strips: Tensor, cameras: Tensor, margin: float = 0.2) -> Tensor:
    """A triplet loss within each camera, for unit vectors (STRIPS, n, size) grouped by person.

    It is the mean over violated triplets, plus a penalty when a camera makes everybody look alike.
    """
    cosines = strips @ strips.transpose(1, 2)
    distances = (2 - 2 * cosines).clamp(min=1e-6).sqrt()
    person = torch.arange(strips.shape[1]) // _CYCLES_EACH
    same = person[:, None] == person
    near = distances[:, same & ~torch.eye(len(person), dtype=torch.bool)].view(
        len(strips), len(person), -1, 1
    )
    strangers = ~same & (cameras[:, None] == cameras)
    far = distances.masked_fill(~strangers, 3)[:, :, None]
    violations = (near - far + margin).relu().flatten(1)
    triplets = (violations.sum(1) / (violations > 0).sum(1).clamp(min=1)).mean()
    alike = (cosines.mean(0) * strangers).sum(1) / strangers.sum(1).clamp(min=1)
    return triplets + _ALIKE_WEIGHT * alike.relu().square().mean()
