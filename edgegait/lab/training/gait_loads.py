"""The head that says what a walker carries.

It reads the templates itself: the trunk has learnt to overlook bags, and keeps too little of them.
"""

from __future__ import annotations

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor, nn
from torch.nn import functional

from edgegait.gait.templates import PHASES
from edgegait.lab.training.gait_augment import augment
from edgegait.lab.training.gait_data import People
from edgegait.lab.training.layers import Residual, conv
from edgegait.lab.training.recipe import GaitRecipe
from edgegait.matchers.network import LOADS

_STEPS, _PEOPLE = 3500, 16


class WithLoads(nn.Module):
    """Appends the log odds of each of LOADS to a network's vectors."""

    def __init__(self, vectors: nn.Module) -> None:
        super().__init__()
        self.vectors = vectors
        self.loads = nn.Sequential(
            conv(PHASES, 16, size=4, stride=2),
            conv(16, 32, stride=2),
            Residual(32),
            conv(32, 48, stride=2),
            Residual(48),
            nn.MaxPool2d((2, 6)),
            nn.Flatten(),
            nn.Linear(4 * 48, len(LOADS)),
        )

    def forward(self, templates: Tensor) -> Tensor:
        return torch.cat([self.vectors(templates), self.log_odds(templates)], dim=1)

    def log_odds(self, templates: Tensor) -> Tensor:
        odds: Tensor = self.loads((templates.float() - 128).permute(0, 3, 1, 2))
        return odds


def with_loads(
    vectors: nn.Module, people: People, recipe: GaitRecipe, rng: np.random.Generator
) -> nn.Module:
    """`vectors` alone, unless some people were filmed with each of LOADS."""
    laden = [p for p in range(len(people)) if len(people.by_condition(p, 1, rng)) == len(LOADS)]
    if not laden:
        return vectors
    network, unladen = WithLoads(vectors), replace(recipe, coat=0, patch=0)
    adam = torch.optim.AdamW(network.loads.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 8e-3, _STEPS, pct_start=0.1)
    labels = torch.arange(len(LOADS)).repeat(_PEOPLE)
    with torch.enable_grad():
        for _ in range(_STEPS):
            cycles = [c for p in rng.choice(laden, _PEOPLE) for c in people.by_condition(p, 1, rng)]
            batch = torch.from_numpy(np.concatenate(cycles))
            odds = network.log_odds(augment(batch, unladen))
            adam.zero_grad()
            torch.autograd.backward(functional.cross_entropy(odds, labels))
            adam.step()
            schedule.step()
    return network
