"""The gait network's last layer, which whitens the variation within a person's walks."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.compute.arrays import Image
from edgegait.lab.training.gait_augment import with_poor_masks
from edgegait.lab.training.gait_data import People
from edgegait.lab.training.layers import half_precision

_MOST_PEOPLE = 150  # of each kind
_CYCLES_EACH = 16
_FLOOR = 2  # A direction with this many times the mean variance has its variance halved.
# These weigh the scatter matrices. The views of real people weigh 1, as do those of rendered people
# if there are no real ones.
_OUTFITS, _RENDERED_VIEWS, _POOR_MASKS = 0.4, 0.3, 0.3
_RENDERING = 0.005  # for the direction that tells rendered people from real ones


class NearIdentity(nn.Module):
    """Multiplies by a matrix as the identity plus a remainder.

    In int8, the large diagonal would otherwise leave no precision for the other entries.
    """

    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        self.rest = nn.Linear(len(matrix), len(matrix))
        self.rest.weight = nn.Parameter(matrix / matrix.diagonal().mean() - torch.eye(len(matrix)))
        nn.init.zeros_(self.rest.bias)

    def forward(self, vectors: Tensor) -> Tensor:
        product: Tensor = vectors + self.rest(vectors)
        return product


def whitening(
    network: nn.Module, real: People, rendered: People, rng: np.random.Generator
) -> NearIdentity:
    """Fit the whitening to whole walks, since variation between cycles averages out anyway."""

    def vectors(templates: Image | Tensor) -> Tensor:
        with half_precision():
            return functional.normalize(network(torch.as_tensor(templates)).float())

    def walks(people: People) -> list[list[Tensor]]:
        """For each person and condition, a row for each walk."""
        return [
            [
                functional.normalize(torch.stack([vectors(walk).mean(0) for walk in dressed]))
                for dressed in people.walks(person)
            ]
            for person in range(min(len(people), _MOST_PEOPLE))
        ]

    def spoilt(people: People, person: int) -> Tensor:
        cycles = torch.from_numpy(people.cycles(person, _CYCLES_EACH, rng))
        return vectors(with_poor_masks(cycles)) - vectors(cycles)

    filmed, drawn = walks(real), walks(rendered)
    chief = real if filmed else rendered
    scatter = _scatter(chain(*(filmed or drawn)))
    changes = torch.cat([spoilt(chief, person) for person in range(len(filmed or drawn))])
    scatter += _POOR_MASKS * _scatter([torch.cat([changes, -changes])])
    if filmed:
        scatter += _RENDERED_VIEWS * _scatter(chain(*drawn))
        scatter += _OUTFITS * _scatter(map(_means, filmed))
        kinds = (torch.cat([*chain(*kind)]) for kind in (filmed, drawn))
        scatter += _RENDERING * _scatter([_means(kinds)])
    variances, axes = torch.linalg.eigh(scatter)
    return NearIdentity(axes * (1 + variances / (_FLOOR * variances.mean())).rsqrt() @ axes.T)


def _means(groups: Iterable[Tensor]) -> Tensor:
    return torch.stack([group.mean(0) for group in groups])


def _scatter(groups: Iterable[Tensor]) -> Tensor:
    """The covariance within groups of vectors, scaled to a trace of one if there is any."""
    covariance = torch.cat([group - group.mean(0) for group in groups]).T.cov()
    return covariance / covariance.trace().clamp(min=1e-12)
