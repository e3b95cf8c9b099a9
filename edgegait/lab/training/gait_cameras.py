"""Distortions that one camera gives everybody who passes it, applied to a batch of templates.

Fisheye distortion is left out on purpose, so that evaluation has a camera that training never saw.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgegait.gait.silhouette import HEIGHT, WIDTH
from edgegait.lab.training.gait_augment import X, Y, blurred, uniform

_ASPECT = HEIGHT / WIDTH


@dataclass(frozen=True)
class OddCamera:
    stretch: float = 1  # the factor on widths, as from pixels that are not square
    keystone: float = 0  # how much larger the head is than the middle
    roll_rad: float = 0  # the roll that remains after the silhouettes are turned upright
    visible: float = 1  # the share of the body that a hedge leaves in view
    softness: float = 0  # of the outline, from 0 to 1
    fatness: float = 0  # of a softened outline, from -1 to 1

    @classmethod
    def random(cls, rng: np.random.Generator) -> OddCamera:
        def sometimes(chance: float, low: float, high: float) -> float:
            return rng.uniform(low, high) if rng.random() < chance else 0

        return cls(
            stretch=float(np.exp(sometimes(0.5, -0.4, 0.3))),
            keystone=sometimes(0.45, 0, 0.35),
            roll_rad=sometimes(0.3, 0, 0.14),
            visible=1 - sometimes(0.2, 0.03, 0.28),
            softness=sometimes(0.7, 0, 1),
            fatness=rng.uniform(-0.7, 1),
        )

    def __call__(self, templates: Tensor, *, one_walk: bool = False) -> Tensor:
        """Distort templates (n, HEIGHT, WIDTH, PHASES) whose levels run from 0 to 255."""
        count, pictures = 1 if one_walk else len(templates), templates.permute(0, 3, 1, 2) / 255
        # Walks to the right are mirrored, and their roll with them.
        roll = self.roll_rad * uniform(count, -1, 1).sign()
        visible = 1 - (1 - self.visible) * uniform(count, 0.8, 1.2)
        lean = self.keystone * uniform(count, -0.15, 0.15)  # It depends on where the walker is.
        # Without the feet, the direction that a walker faces is unknown.
        x = X * (uniform(count, -1, 1).sign() if self.visible < 0.9 else 1)
        across, down = (
            x * roll.cos() + Y * _ASPECT * (roll.sin() + lean),
            Y - x / _ASPECT * roll.sin(),
        )
        across = across * visible * roll.cos() / self.stretch / (1 - self.keystone * down)
        down = (down - self.keystone * (1 - down**2) / 2 + 1) * visible - 1
        pictures = functional.grid_sample(
            pictures,
            torch.stack([across, down], 3).expand(len(pictures), -1, -1, -1),
            align_corners=False,
        )
        if self.softness:
            soft = blurred(pictures).lerp(blurred(blurred(pictures)), self.softness)
            soft = soft + self.fatness * soft * (1 - soft)
            pictures = pictures.lerp(((soft - 0.5) * 1.25 + 0.5).clamp(0, 1), self.softness**0.5)
        return (pictures * 255).permute(0, 2, 3, 1)
