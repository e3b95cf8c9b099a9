"""The gait network's batches and loss."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.arrays import Image
from edgegait.errors import InputError
from edgegait.lab.training.gait_augment import augment
from edgegait.lab.training.gait_data import People, Walk, rendered_walks
from edgegait.lab.training.gait_inherit import inherit
from edgegait.lab.training.gait_loads import with_loads
from edgegait.lab.training.gait_net import PER_STRIP, STRIPS, Embedder, NearIdentity, Trunk
from edgegait.lab.training.layers import half_precision
from edgegait.lab.training.loop import Task
from edgegait.lab.training.recipe import GaitRecipe
from edgegait.matchers.network import INPUT, model_path

_CYCLES_EACH = 4
_COHORT = 600
_WHITENING_BATCHES = 150
_WHITENING_FLOOR = 1.5
_OUTFIT_CYCLES, _OUTFIT_WEIGHT = 128, 0.3
_RENDERING_WEIGHT = 0.005  # more leaves the cohort too little hold on rendered look-alikes


class GaitTask(Task):
    input_name = INPUT

    def __init__(
        self, recipe: GaitRecipe, rng: np.random.Generator, real: Iterable[Walk], cache: Path
    ) -> None:
        super().__init__()
        self._recipe, self._rng, self._cache = recipe, rng, cache
        population = recipe.rendered_population
        self._real = People(cache / "real.npz", real)
        self._rendered = People(cache / f"rendered-{population}.npz", rendered_walks(population))
        if len(self._real) < recipe.real_people:
            (cache / "real.npz").unlink()
            raise InputError(
                f"the recipe needs {recipe.real_people} real people, but --data and --clips give"
                f" {len(self._real)}"
            )
        classes = len(self._real) + population
        trunk, embedder = Trunk(), Embedder()
        self.network = nn.Sequential(trunk, embedder)
        self.prototypes = nn.Parameter(torch.randn(STRIPS, PER_STRIP, classes) * 0.1)
        if recipe.start_from and not (cache / "checkpoint.pt").exists():
            examples = torch.cat([self.batch()[0] for _ in range(6)])
            inherit(model_path(recipe.start_from), trunk, embedder, examples)
            self._place_prototypes()

    @torch.no_grad()
    def _place_prototypes(self) -> None:
        """At each person's mean, so that the first steps do not undo what was inherited."""
        self.prototypes.mul_(0.01)
        for _ in range(self.prototypes.shape[2] // 2):
            templates, labels = self.batch()
            strips = self.network(templates).view(-1, STRIPS, PER_STRIP)
            self.prototypes.index_add_(2, labels, strips.permute(1, 2, 0))
        self.prototypes.copy_(0.6 * functional.normalize(self.prototypes, dim=1))

    def batch(self) -> tuple[Tensor, Tensor]:
        recipe, rng = self._recipe, self._rng
        real = rng.choice(len(self._real), recipe.real_people, replace=False)
        rendered = rng.choice(len(self._rendered), recipe.rendered_people, replace=False)
        cycles = [self._real.cycles(person, _CYCLES_EACH, rng) for person in real]
        cycles += [self._rendered.cycles(person, _CYCLES_EACH, rng) for person in rendered]
        people = [real, len(self._real) + rendered]
        labels = torch.from_numpy(np.concatenate(people).repeat(_CYCLES_EACH))
        return augment(torch.from_numpy(np.concatenate(cycles)), recipe), labels

    def loss(self) -> Tensor:
        templates, labels = self.batch()
        with half_precision():
            vectors = self.network(templates)
        strips = functional.normalize(vectors.view(-1, STRIPS, PER_STRIP).transpose(0, 1), dim=2)
        # Real and rendered people compete only among themselves. Otherwise the network crowds the
        # rendered ones into a corner, where anyone whom it takes for rendered looks like the rest.
        real, classes = self._recipe.real_people * _CYCLES_EACH, len(self._real)
        groups = [
            (strips[:, :real], labels[:real], self.prototypes[..., :classes]),
            (strips[:, real:], labels[real:] - classes, self.prototypes[..., classes:]),
        ]
        losses = [
            (_naming_loss(*group) + 4 * _triplet_loss(group[0])) * len(group[1]) / len(labels)
            for group in groups
            if len(group[1]) > _CYCLES_EACH
        ]
        return torch.stack(losses).sum()

    @torch.no_grad()
    def finished(self) -> nn.Module:
        """Add a last layer that shrinks the ways in which one person's own vectors differ.

        Those that come of a coat or a bag count extra. So does the way in which rendered people
        differ from real ones, since unfamiliar cameras share some of it.
        """
        batches = [self._unit_vectors(self.batch()[0]) for _ in range(_WHITENING_BATCHES)]
        scatter = _scatter(
            [group for batch in batches for group in torch.split(batch, _CYCLES_EACH)]
        )
        outfits = [
            torch.stack(
                [self._unit_vectors(torch.from_numpy(cycles)).mean(0) for cycles in dressed]
            )
            for person in range(len(self._real))
            if len(dressed := self._real.by_condition(person, _OUTFIT_CYCLES, self._rng)) > 1
        ]
        if outfits:
            scatter += _OUTFIT_WEIGHT * _scatter(outfits)
        if self._recipe.real_people and self._recipe.rendered_people:
            kinds = torch.stack(batches).tensor_split([self._recipe.real_people * _CYCLES_EACH], 1)
            scatter += _RENDERING_WEIGHT * _scatter([torch.stack([k.mean((0, 1)) for k in kinds])])
        variances, axes = torch.linalg.eigh(scatter)
        scales = (1 + variances / (_WHITENING_FLOOR * variances.mean())).rsqrt()
        whitened = nn.Sequential(self.network, NearIdentity(axes * scales @ axes.T))
        return with_loads(whitened, self._real, self._recipe, self._rng, self._cache / "loads.pt")

    def _unit_vectors(self, templates: Tensor) -> Tensor:
        with half_precision():
            return functional.normalize(self.network(templates).float())

    def cohort(self) -> Image:
        """Plain cycles of as many rendered people as there are."""
        people = (index % len(self._rendered) for index in range(_COHORT))
        return np.concatenate([self._rendered.cycles(person, 1, self._rng) for person in people])

    def examples(self) -> Iterator[Image]:
        for _ in range(8):
            yield self.batch()[0].clamp(0, 255).to(torch.uint8).numpy()


def _scatter(groups: list[Tensor]) -> Tensor:
    """The covariance within groups of vectors, scaled to a trace of one."""
    covariance = torch.cat([group - group.mean(0) for group in groups]).T.cov()
    return covariance / covariance.trace()


def _naming_loss(strips: Tensor, labels: Tensor, prototypes: Tensor) -> Tensor:
    """Each strip alone must pick its person, by a margin of cosine."""
    cosines = (strips @ functional.normalize(prototypes, dim=1)).permute(1, 2, 0)
    margin = 0.1 * functional.one_hot(labels, cosines.shape[1])[..., None]
    targets = labels[:, None].expand(-1, STRIPS)
    return functional.cross_entropy(16 * (cosines - margin), targets, label_smoothing=0.1)


def _triplet_loss(strips: Tensor, margin: float = 0.2) -> Tensor:
    """The mean over violated triplets, for unit vectors (STRIPS, n, size) grouped by person."""
    distances = (2 - 2 * strips @ strips.transpose(1, 2)).clamp(min=1e-6).sqrt()
    person = torch.arange(strips.shape[1]) // _CYCLES_EACH
    same = person[:, None] == person
    near = distances[:, same & ~torch.eye(len(person), dtype=torch.bool)].view(
        len(strips), len(person), -1, 1
    )
    far = distances[:, ~same].view(len(strips), len(person), 1, -1)
    violations = (near - far + margin).relu().flatten(1)
    return (violations.sum(1) / (violations > 0).sum(1).clamp(min=1)).mean()
