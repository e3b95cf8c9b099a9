"""The head that classifies what a walker carries, and whether their silhouette is corrupted.

It reads the templates directly, since the trunk has learnt to ignore both.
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
from edgegait.lab.training.gait_cameras import OddCamera
from edgegait.lab.training.gait_data import People
from edgegait.lab.training.gait_spoil import spoilt
from edgegait.lab.training.layers import Residual, conv, half_precision
from edgegait.lab.training.recipe import GaitRecipe

_LADEN_PEOPLE, _RENDERED, _SPOILT = 16, 8, 10  # in each batch
_BACKPACKS = 0.6  # the share of the bags seen side-on that are simulated
_PRIOR = torch.tensor([2.0, 1, 1])  # Many walkers carry nothing.


class WithHead(nn.Module):
    """Appends to a network's output the log odds of each load (if learnt) and of a clean mask."""

    def __init__(self, vectors: nn.Module, loads: int) -> None:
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
            nn.Linear(4 * 64, loads + 1),
        )

    def forward(self, templates: Tensor) -> Tensor:
        return torch.cat([self.vectors(templates), self.log_odds(templates)], dim=1)

    def log_odds(self, templates: Tensor) -> Tensor:
        odds: Tensor = self.loads((templates.float() - 128).permute(0, 3, 1, 2))
        return odds


def with_head(
    vectors: nn.Module,
    real: People,
    rendered: People,
    recipe: GaitRecipe,
    rng: np.random.Generator,
    saved: Path,
) -> nn.Module:
    """Train or load the head. It learns loads only if some people were filmed with all LOADS."""
    laden = [p for p in range(len(real)) if len(real.by_condition(p, rng)) == len(LOADS)]
    network = WithHead(vectors, len(LOADS) * bool(laden))
    if not saved.exists():
        unladen = replace(recipe, plain=0.2, coat=0, backpack=0, patch=0, stride=recipe.stride / 2)
        batches = (_batch(real, laden, rendered, unladen, rng) for _ in count())
        _train(network, batches, recipe.head_steps)
        torch.save(network.loads.state_dict(), partial := saved.with_suffix(".partial"))
        partial.replace(saved)
    network.loads.load_state_dict(torch.load(saved, weights_only=True))
    return network


def _batch(
    real: People, laden: list[int], rendered: People, recipe: GaitRecipe, rng: np.random.Generator
) -> Tensor:
    """A batch of one cycle per load for each laden person, then rendered and corrupted cycles."""
    chosen = rng.choice(laden, _LADEN_PEOPLE * bool(laden))
    cycles = [cycle for person in chosen for cycle in real.by_condition(person, rng)]
    cycles += [rendered.cycles(person, 1, rng) for person in rng.choice(len(rendered), _RENDERED)]
    batch = torch.from_numpy(np.concatenate(cycles))
    if laden:
        bare, with_bag = (batch[first : -_RENDERED : len(LOADS)] for first in (0, 1))
        swapped = torch.rand(len(bare)) < _BACKPACKS * side_on(bare)
        with_bag[swapped] = with_backpacks(bare)[swapped]
    batch = augment(batch, recipe)
    for door in torch.randperm(len(batch)).chunk(8)[:3]:
        batch[door] = OddCamera.random(rng)(batch[door])
    return torch.cat([batch, spoilt(batch[torch.randint(len(batch), (_SPOILT,))])])


@torch.enable_grad()
def _train(network: WithHead, batches: Iterable[Tensor], steps: int) -> None:
    adam = torch.optim.AdamW(network.loads.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 8e-3, steps, pct_start=0.1)
    labels = torch.arange(len(LOADS)).repeat(_LADEN_PEOPLE)
    for batch in islice(batches, steps):
        with half_precision():
            odds = network.log_odds(batch).float()
        is_clean = (torch.arange(len(batch)) < len(batch) - _SPOILT).float()
        loss = functional.binary_cross_entropy_with_logits(odds[:, -1], is_clean)
        if odds.shape[1] > 1:
            loss = loss + functional.cross_entropy(odds[: len(labels), :-1], labels, _PRIOR)
        adam.zero_grad()
        torch.autograd.backward(loss)
        adam.step()
        schedule.step()
