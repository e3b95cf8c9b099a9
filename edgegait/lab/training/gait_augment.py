"""Changes of dress, camera and outline, made to a batch of templates."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from edgegait.gait.silhouette import HEIGHT, WIDTH
from edgegait.lab.training.recipe import GaitRecipe

_Y = ((torch.arange(HEIGHT) + 0.5) / HEIGHT * 2 - 1).view(1, HEIGHT, 1)  # -1 at the head
_X = ((torch.arange(WIDTH) + 0.5) / WIDTH * 2 - 1).view(1, 1, WIDTH)


def augment(templates: Tensor, recipe: GaitRecipe) -> Tensor:
    """Takes and gives (n, HEIGHT, WIDTH, PHASES) levels from 0 to 255."""
    count, templates = len(templates), templates.permute(0, 3, 1, 2).contiguous() / 255

    def between(low: float, high: float) -> Tensor:
        return torch.empty(count, 1, 1).uniform_(low, high)

    def chance(probability: float) -> Tensor:
        return (between(0, 1) < probability).float()

    def band(top: Tensor, bottom: Tensor) -> Tensor:
        return ((_Y - top) * 12).clamp(0, 1) * ((bottom - _Y) * 16).clamp(0, 1)

    moved = chance(recipe.tilt)
    tilt = moved * between(-0.2, 1) * between(0, 0.16)
    coat = chance(recipe.coat) * band(between(-0.82, -0.66), between(0, 0.5))
    widths = 1 + coat * between(0.03, 0.3) - tilt * _Y + moved * between(-0.03, 0.03)
    across = _X * (1 - 2 * chance(0.5)) + moved * (between(-0.03, 0.03) + between(-0.08, 0.08) * _Y)
    down = _Y * (1 + moved * between(-0.02, 0.02)) + moved * between(-0.015, 0.015)
    down = down - tilt * (1 - _Y**2) / 2 + moved * between(-0.03, 0.03) * _X
    grid = torch.stack([across / widths, down], 3)
    templates = functional.grid_sample(templates, grid, align_corners=False)

    # A coat hides much of the arms' and thighs' swing.
    draped = (templates.mean(1, keepdim=True) * 1.3).clamp(max=1)
    templates = templates.lerp(torch.maximum(templates, draped), (coat * between(0, 1))[:, None])

    some = chance(recipe.outline).flatten() > 0
    soft = functional.avg_pool2d(templates[some], 3, 1, 1)
    fatter = between(-1, 1)[some, None] * soft * (1 - soft)
    templates[some] = templates[some].lerp(soft + fatter, between(0, 1)[some, None])

    for fill, low, high in (
        (1.0, -0.5, 0.5),
        (0.0, -1.0, 1.0),
        (1.0, 0.9, 1.05),
    ):  # bag, hole, shadow
        wide, tall = between(0.1, 0.35), between(0.05, 0.2 if low < 0 else 0.08)
        apart = ((_X - between(-0.4, 0.4)) / wide) ** 2 + ((_Y - between(low, high)) / tall) ** 2
        patch = (
            chance(recipe.patch / 2) * (3 - 3 * apart).clamp(0, 1) * between(0.5, 1.5).clamp(max=1)
        )
        templates.lerp_(torch.tensor(fill), patch[:, None])
    return (templates * 255).permute(0, 2, 3, 1).contiguous()
