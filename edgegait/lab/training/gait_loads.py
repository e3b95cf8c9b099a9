"""The head that says what a walker carries.

It reads the templates itself: the trunk has learnt to overlook bags, and keeps too little of them.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn import functional

from edgegait.gait.network import LOADS
from edgegait.gait.templates import PHASES
from edgegait.lab.training.gait_augment import augment, side_on, with_backpacks
from edgegait.lab.training.gait_data import People
from edgegait.lab.training.layers import Residual, conv
from edgegait.lab.training.recipe import GaitRecipe

_STEPS, _PEOPLE = 7000, 16
_BACKPACKS = 0.6  # of the bags that are seen side-on are simulated ones
_PRIOR = torch.tensor([2.0, 1, 1])  # many walkers carry nothing


class WithLoads(nn.Module):
    """Appends the log odds of each of LOADS to a network's vectors."""

    def __init__(self, vectors: nn.Module) -> None:
        super().__init__()
        self.vectors = vectors
        self.loads = nn.Sequential(
            conv(PHASES, 16, size=4, stride=2),
            conv(16, 32),
            nn.MaxPool2d(2),
            Residual(32),
            conv(32, 64, stride=2),
            Residual(64),
            nn.MaxPool2d((2, 6)),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(4 * 64, len(LOADS)),
        )

    def forward(self, templates: Tensor) -> Tensor:
        return torch.cat([self.vectors(templates), self.log_odds(templates)], dim=1)

    def log_odds(self, templates: Tensor) -> Tensor:
        odds: Tensor = self.loads((templates.float() - 128).permute(0, 3, 1, 2))
        return odds


def with_loads(
    vectors: nn.Module, people: People, recipe: GaitRecipe, rng: np.random.Generator, saved: Path
) -> nn.Module:
    """`vectors` alone, unless some people were filmed with each of LOADS."""
    laden = [p for p in range(len(people)) if len(people.by_condition(p, rng)) == len(LOADS)]
    if not laden:
        return vectors
    network = WithLoads(vectors)
    if not saved.exists():
        unladen = replace(recipe, plain=0, coat=0, backpack=0, patch=0, stride=recipe.stride / 2)
        _train(network, (_batch(people, rng.choice(laden, _PEOPLE), unladen, rng) for _ in count()))
        torch.save(network.loads.state_dict(), partial := saved.with_suffix(".partial"))
        partial.replace(saved)
    network.loads.load_state_dict(torch.load(saved, weights_only=True))
    return network


def _batch(
    people: People, chosen: Iterable[int], recipe: GaitRecipe, rng: np.random.Generator
) -> Tensor:
    """A cycle of each person with each of LOADS in turn."""
    cycles = [cycle for person in chosen for cycle in people.by_condition(person, rng)]
    batch = torch.from_numpy(np.concatenate(cycles))
    bare, with_bag = batch[:: len(LOADS)], batch[1 :: len(LOADS)]
    swapped = torch.rand(len(bare)) < _BACKPACKS * side_on(bare)
    with_bag[swapped] = with_backpacks(bare)[swapped]
    return augment(batch, recipe)


@torch.enable_grad()
def _train(network: WithLoads, batches: Iterable[Tensor]) -> None:
    adam = torch.optim.AdamW(network.loads.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 8e-3, _STEPS, pct_start=0.1)
    labels = torch.arange(len(LOADS)).repeat(_PEOPLE)
    for batch in islice(batches, _STEPS):
        adam.zero_grad()
        torch.autograd.backward(functional.cross_entropy(network.log_odds(batch), labels, _PRIOR))
        adam.step()
        schedule.step()
