"""Fits a calibrator by logistic regression, at the odds where decisions are made."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import torch
from torch.nn import functional

from edgegait.lab.calibration.doors import Door
from edgegait.lab.calibration.episodes import Pairs, episode
from edgegait.recognition import body, similarity
from edgegait.recognition.calibration import GaitCalibration
from edgegait.recognition.calibrator import Calibrator
from edgegait.recognition.cohort import Cohort

_STEPS, _BATCH = 3000, 2048
_THRESHOLDS = torch.tensor([[-3.0], [1.0], [5.0]])  # log ratios, from an alarm's to a name's


def fit_gait(
    doors: Iterable[Door], cohort: Cohort, episodes: int, rng: np.random.Generator
) -> GaitCalibration:
    """`episodes` is how many each door hosts."""
    probes = [
        probe for door in doors for _ in range(episodes) for probe in episode(door, cohort, rng)
    ]
    gait, bodies = (
        Pairs(*map(np.concatenate, zip(*cue, strict=True))) for cue in zip(*probes, strict=True)
    )
    return GaitCalibration(
        fit(gait, similarity.SIMILARITIES, 16), fit(bodies, body.SIMILARITIES, 6)
    )


@torch.enable_grad()
def fit(pairs: Pairs, rising: int, units: int) -> Calibrator:
    """The ratio is made to rise with each of the first `rising` features."""
    mean, scale = pairs.features.mean(axis=0), pairs.features.std(axis=0) + 1e-3
    features = torch.tensor((pairs.features - mean) / scale, dtype=torch.float32)
    same, different = features[pairs.is_same], features[~pairs.is_same]
    first, last = 0.1 * torch.randn(len(mean) + 1, units), torch.zeros(units + 1)
    first[-1] = torch.linspace(-2, 1, units)
    adam = torch.optim.Adam([first.requires_grad_(), last.requires_grad_()], 0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, _STEPS)

    def ratios(rows: torch.Tensor, count: int) -> torch.Tensor:
        batch = rows[torch.randint(len(rows), (count,))]
        return torch.tanh(batch @ first[:-1] + first[-1]) @ last[:-1] + last[-1]

    for _ in range(_STEPS):
        misses = functional.softplus(_THRESHOLDS - ratios(same, _BATCH // 2)).mean(1, keepdim=True)
        accepts = functional.softplus(ratios(different, 2 * _BATCH) - _THRESHOLDS).mean(
            1, keepdim=True
        )
        loss = (misses * (-_THRESHOLDS / 2).exp() + accepts * (_THRESHOLDS / 2).exp()).mean()
        adam.zero_grad()
        torch.autograd.backward(
            loss + 2e-4 * (first[:-1].square().sum() + last[:-1].square().sum())
        )
        adam.step()
        schedule.step()
        first.data[:rising].clamp_(min=0)
        last.data[:-1].clamp_(min=0)
    weights = first.detach().numpy().astype(float)
    hidden = np.vstack([weights[:-1] / scale[:, None], weights[-1] - (mean / scale) @ weights[:-1]])
    return Calibrator(
        hidden.round(4).tolist(), last.detach().numpy().astype(float).round(4).tolist()
    )
