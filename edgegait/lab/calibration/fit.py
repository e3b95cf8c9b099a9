"""Fits a calibrator by logistic regression, at the odds where decisions are made."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch.nn import functional

from edgegait.compute.arrays import Floats
from edgegait.lab.calibration.doors import Door
from edgegait.lab.calibration.episodes import Pairs, episode
from edgegait.recognition import body, similarity
from edgegait.recognition.calibration import GaitCalibration
from edgegait.recognition.calibrator import Calibrator
from edgegait.recognition.cohort import Cohort

_STEPS, _DECAY = 250, 1.5e-3
_FITS = 5  # Fits from different starts differ, so their mean is taken.
_EPISODES = 60  # at each door. Many short episodes give a steadier fit than few long ones.
_ROWS = 20_000  # of each class
# These log ratios run from an alarm's to that of a name in a household.
_THRESHOLDS = torch.tensor([[-3.0], [1.0], [3.0], [5.0]])


def fit_gait(
    real: Sequence[Door], rendered: Sequence[Door], cohort: Cohort, rng: np.random.Generator
) -> GaitCalibration:
    """Only rendered doors have sizes in pixels, so only they give pairs for the body cue."""
    episodes = (episode(door, cohort, rng) for door in (*real, *rendered) for _ in range(_EPISODES))
    gait, bodies = map(Pairs.of, zip(*chain.from_iterable(episodes), strict=True))
    return GaitCalibration(fit(gait, similarity.SIMILARITIES, 8), fit(bodies, body.SIMILARITIES, 4))


def fit(pairs: Pairs, rising: int, units: int) -> Calibrator:
    """The ratio is made to rise with each of the first `rising` features."""
    hidden, output = zip(*(_fit_once(pairs, rising, units) for _ in range(_FITS)), strict=True)
    outputs = np.array(output) / _FITS
    last = np.append(outputs[:, :-1], outputs[:, -1].sum())
    return Calibrator(np.hstack(hidden).round(4).tolist(), last.round(4).tolist())


def _closest(rows: torch.Tensor, scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The highest scoring rows and a sample of the rest, with the share that each stands for."""
    chances = (_ROWS / 5 / ((-scores).argsort().argsort() + 1)).clamp(max=1)
    is_kept = torch.rand(len(chances)) < chances
    return rows[is_kept], 1 / chances[is_kept] / len(chances)


@torch.enable_grad()
def _fit_once(pairs: Pairs, rising: int, units: int) -> tuple[Floats, Floats]:
    mean, scale = pairs.features.mean(axis=0), pairs.features.std(axis=0) + 1e-3
    features = torch.tensor((pairs.features - mean) / scale, dtype=torch.float32)
    same, different = features[pairs.is_same], features[~pairs.is_same]
    same = same[torch.randperm(len(same))[:_ROWS]]
    different, shares = _closest(different, different[:, :rising].sum(1) + different[:, 0])
    raw = [0.3 * torch.randn(len(mean) + 1, units), 0.3 + 0.2 * torch.rand(units + 1)]
    raw[0][-1] = torch.linspace(-3, 1, units)
    search = torch.optim.LBFGS(
        [layer.requires_grad_() for layer in raw], max_iter=_STEPS, line_search_fn="strong_wolfe"
    )

    def layers() -> tuple[torch.Tensor, torch.Tensor]:
        """Weights that must be positive are fitted as their square roots."""
        first, last = raw
        return (
            torch.cat([first[:rising].square(), first[rising:]]),
            torch.cat([last[:-1].square(), last[-1:]]),
        )

    def loss() -> torch.Tensor:
        first, last = layers()
        own, others = (
            torch.tanh(rows @ first[:-1] + first[-1]) @ last[:-1] + last[-1]
            for rows in (same, different)
        )
        misses = functional.softplus(_THRESHOLDS - own).mean(1)
        accepts = functional.softplus(others - _THRESHOLDS) @ shares
        odds = _THRESHOLDS[:, 0].exp()
        cost = (misses / odds.clamp(max=1) + accepts * odds.clamp(min=1)).mean()
        cost = cost + _DECAY * (first[:-1].square().sum() + last[:-1].square().sum())
        search.zero_grad()
        torch.autograd.backward(cost)
        return cost

    search.step(loss)  # type: ignore[no-untyped-call]
    first, last = layers()
    weights = first.detach().numpy().astype(float)
    hidden = np.vstack([weights[:-1] / scale[:, None], weights[-1] - (mean / scale) @ weights[:-1]])
    return hidden, last.detach().numpy().astype(float)
