"""Fits the head that says what a walker carries, on a trunk that is already trained."""

from __future__ import annotations

import numpy as np
import torch
from msgspec.structs import replace
from torch import nn
from torch.nn import functional

from edgegait.lab.training.gait_augment import augment
from edgegait.lab.training.gait_data import People
from edgegait.lab.training.recipe import GaitRecipe
from edgegait.matchers.network import LOADS

_CYCLES_EACH, _HIDDEN, _STEPS, _BATCH = 64, 64, 3000, 128


def fit_loads(
    trunk: nn.Module, people: People, recipe: GaitRecipe, rng: np.random.Generator
) -> nn.Module | None:
    """None unless there are people who were filmed with each of LOADS."""
    features, truths = [], []
    unladen = replace(recipe, coat=0, patch=0)
    for person in range(len(people)):
        dressed = people.by_condition(person, _CYCLES_EACH, rng)
        for load, cycles in enumerate(dressed if len(dressed) == len(LOADS) else []):
            features.append(trunk(augment(torch.from_numpy(cycles), unladen)).flatten(1))
            truths += [load] * len(cycles)
    if not features:
        return None
    rows, labels = torch.cat(features), torch.tensor(truths)
    head = nn.Sequential(
        nn.Dropout(0.3),
        nn.Linear(rows.shape[1], _HIDDEN),
        nn.ReLU(),
        nn.Linear(_HIDDEN, len(LOADS)),
    )
    adam = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 1e-3, _STEPS)
    with torch.enable_grad():
        for batch in torch.randint(len(rows), (_STEPS, _BATCH)):
            adam.zero_grad()
            torch.autograd.backward(
                functional.cross_entropy(head(rows[batch]), labels[batch], label_smoothing=0.05)
            )
            adam.step()
            schedule.step()
    return head
