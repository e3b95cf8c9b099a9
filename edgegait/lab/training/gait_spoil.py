"""Corrupts templates as umbrellas, wet ground, shade and webs do, to train the quality output."""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from edgegait.gait.silhouette import HEIGHT, WIDTH
from edgegait.lab.training.gait_augment import X, Y, uniform


def spoilt(templates: Tensor, *, one_walk: bool = False) -> Tensor:
    """Corrupt templates (n, HEIGHT, WIDTH, PHASES) whose levels run from 0 to 255."""
    pictures, count = templates.permute(0, 3, 1, 2) / 255, 1 if one_walk else len(templates)
    between, kind = partial(uniform, count), torch.randint(5, (count, 1, 1))

    # When something joins the head or the feet, or the head is lost, the body's scale changes.
    above = (kind == 0) * between(0.12, 0.5) - (kind == 1) * between(0.12, 0.4)
    below = (kind == 2) * between(0.15, 0.7)
    zoom = 1 + (above + below) / 2
    down, across = Y * zoom + (below - above) / 2, X * zoom + (kind > 2) * between(-0.15, 0.15)
    mirrored = torch.where(down > 1, 2 - down, down)
    grid = torch.stack([across + 0 * down, mirrored + 0 * across], 3).expand(
        len(pictures), -1, -1, -1
    )
    pictures = functional.grid_sample(pictures, grid, align_corners=False)
    pictures = pictures * torch.where(down > 1, between(0.4, 1.2).clamp(max=1), 1)[:, None]
    dome = ((across - between(-0.3, 0.3)) / between(0.4, 1.1)) ** 2 + (
        (down + 0.95) / (above + 0.05)
    ) ** 2
    cover = (kind == 0) * (6 - 6 * dome).clamp(0, 1) * (down < between(-1.15, -0.85))
    pictures = torch.maximum(pictures, (cover * between(0.5, 1.5).clamp(max=1))[:, None])

    # Blotches come and go between frames, so part of the noise differs for each phase.
    def blotches(phases: int) -> Tensor:
        coarse = torch.randn(count, phases, 7, 5)
        return functional.interpolate(coarse, (HEIGHT, WIDTH), mode="bicubic")

    noise = blotches(1) + blotches(pictures.shape[1]) * between(0.2, 1)[:, None]
    patches = (noise - between(0.2, 1)[:, None]).clamp(0, 1) * between(0.6, 1.4)[:, None]
    pictures = pictures + patches * ((kind == 3).float() - 1.5 * (kind == 4))[:, None]
    return (pictures.clamp(0, 1) * 255).permute(0, 2, 3, 1)
