"""Learns a label that people gave about themselves, as Sinha et al. (2013) propose.

A hetero-associative memory maps a walk to the answers, and Bayes' rule decides on what it recalls.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.errors import InputError
from edgegait.events import Trait
from edgegait.gait.cycles import Cycle
from edgegait.gait.period import THUMBNAIL_SHAPE
from edgegait.traits.bayes import Bayes

FEWEST_EACH = 4  # people who give one answer
SIGNIFICANCE = 0.01
_SHUFFLES = 1999
_DECAY = 0.3  # the weight decay, as a share of a walk's mean energy
_SURE = 0.75


def style(cycles: Sequence[Cycle]) -> Floats:
    """A walk's features: its mean outline and motion, and its cycle's duration.

    They are the same for either direction of walking.
    """
    thumbnails = (
        np.concatenate([cycle.thumbnails for cycle in cycles]).reshape(-1, *THUMBNAIL_SHAPE) / 255
    )
    outline, motion = thumbnails.mean(axis=0), thumbnails.std(axis=0)
    folded = [picture + cv2.flip(picture, 1) for picture in (outline, motion)]
    lopsided = np.abs(outline - cv2.flip(outline, 1))
    seconds = np.mean([cycle.period.ms for cycle in cycles]) / 1000
    return np.append(np.array([*folded, lopsided])[..., : THUMBNAIL_SHAPE[1] // 2 + 1], 4 * seconds)


@dataclass(frozen=True)
class Trial:
    accuracy: float  # balanced, with each person left out in turn
    shuffled: float  # the mean of that accuracy when the answers are shuffled
    p: float  # the share of shuffles that did as well


class Memory:
    """A hetero-associative memory, in which each row of `styles` is one person.

    The weights to which the delta rule converges are found in closed form.
    """

    def __init__(self, styles: Floats, answers: Sequence[str]) -> None:
        counts = Counter(answers)
        if len(counts) < 2 or min(counts.values()) < FEWEST_EACH:
            raise InputError(
                f"it needs two answers or more, each from {FEWEST_EACH} people or more"
            )
        self._answers, self._which = np.unique(answers, return_inverse=True)
        self._mean = styles.mean(axis=0)
        centred, count = styles - self._mean, len(styles)
        products = centred @ centred.T
        energy = products.trace() / count + 1e-9
        self._bias = energy
        inverse = np.linalg.inv(products + self._bias + _DECAY * energy * np.eye(count))
        # This matrix maps the targets to each person's leave-one-out prediction.
        self._left_out = np.eye(count) - inverse / inverse.diagonal()[:, None]
        targets = self._targets(self._which)
        self._weights, self._offset = (
            centred.T @ inverse @ targets,
            self._bias * inverse.sum(axis=0) @ targets,
        )
        self._rule = Bayes.fit((self._left_out @ targets)[:, 1:], answers)

    def trial(self) -> Trial:
        rng, accuracy = np.random.default_rng(0), self._accuracy(self._which)
        by_chance = np.array(
            [self._accuracy(rng.permutation(self._which)) for _ in range(_SHUFFLES)]
        )
        return Trial(
            accuracy,
            float(by_chance.mean()),
            (1 + int((by_chance >= accuracy).sum())) / (1 + _SHUFFLES),
        )

    def recall(self, walk: Floats) -> Trait | None:
        chances = self._rule.posterior(((walk - self._mean) @ self._weights + self._offset)[1:])
        best = Trait(
            self._rule.classes[chances.argmax()], round(float(chances.max()), 2), "probability"
        )
        return best if best.value >= _SURE else None

    def _targets(self, which: Floats) -> Floats:
        return np.where(which[:, None] == np.arange(len(self._answers)), 1.0, -1.0)

    def _accuracy(self, which: Floats) -> float:
        targets = self._targets(which)
        right = (self._left_out @ targets - targets.mean(axis=0)).argmax(axis=1) == which
        return float(np.mean(np.bincount(which, right) / np.bincount(which)))
