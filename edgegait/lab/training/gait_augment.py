"""Augments a batch of templates with changes of clothing, stride, camera and outline."""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from edgegait.gait.silhouette import HEIGHT, WIDTH
from edgegait.lab.training.recipe import GaitRecipe

Y = ((torch.arange(HEIGHT) + 0.5) / HEIGHT * 2 - 1).view(1, HEIGHT, 1)  # -1 at the head
X = ((torch.arange(WIDTH) + 0.5) / WIDTH * 2 - 1).view(1, 1, WIDTH)


def uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count, 1, 1).uniform_(low, high)


def _for_each(pictures: Tensor, low: float, high: float) -> Tensor:
    return uniform(len(pictures), low, high)[:, None]


def blurred(pictures: Tensor) -> Tensor:
    kernel = torch.full((pictures.shape[1], 1, 3, 3), 1 / 9)
    return functional.conv2d(pictures, kernel, padding=1, groups=len(kernel))


def side_on(templates: Tensor) -> Tensor:
    """How side-on each walk is, from 0 (front) to 1 (side), judged by the spread of the shins."""
    shins = templates[:, -HEIGHT // 4 :].float().mean((1, 3))
    spread = (shins * X[0].abs()).sum(1) / shins.sum(1).clamp(min=1)
    return ((spread - 0.135) / 0.13).clamp(0, 1)


def with_backpacks(templates: Tensor) -> Tensor:
    """Add a backpack on the right, behind a walker who faces left. CASIA-B has few backpacks."""
    between = partial(uniform, len(templates))
    depth = side_on(templates).view(-1, 1, 1) * between(0.1, 0.28)
    along = (Y - between(-0.42, -0.24)) / between(0.24, 0.36)
    hump = depth * (1 - along**2).clamp(min=0).sqrt() * (1 + between(0, 0.5) * along)
    pictures, rows = templates.permute(0, 3, 1, 2).float(), Y.expand(templates.shape[:3])
    # The backpack moves the centroid, on which a silhouette is centred.
    body, pack = (
        functional.grid_sample(
            pictures, torch.stack([X + depth / 5 - shift, rows], 3), align_corners=False
        )
        for shift in (0 * hump, hump)
    )
    return torch.maximum(body, pack).permute(0, 2, 3, 1).to(templates.dtype)


def with_poor_masks(templates: Tensor) -> Tensor:
    _spoil_outlines(pictures := templates.permute(0, 3, 1, 2) / 255, 1)
    return pictures.permute(0, 2, 3, 1) * 255


def _spoil_outlines(pictures: Tensor, share: float) -> None:
    """Make some outlines fatter or thinner, and smooth the face, fingers and folds off others."""
    softened, rounded = torch.rand(2, len(pictures)) < share
    soft = blurred(pictures[softened])
    fatter = soft + _for_each(soft, -1, 1) * soft * (1 - soft)
    pictures[softened] = pictures[softened].lerp(fatter, _for_each(soft, 0, 1))
    soft = blurred(blurred(pictures[rounded]))
    sharpened = (soft - _for_each(soft, 0.35, 0.65)) * _for_each(soft, 1, 1.8) + 0.5
    pictures[rounded] = sharpened.clamp(0, 1) * (soft > 0.02)


def augment(templates: Tensor, recipe: GaitRecipe) -> Tensor:
    """Augment templates (n, HEIGHT, WIDTH, PHASES) whose levels run from 0 to 255."""
    changed = torch.randperm(len(templates))[int(recipe.plain * len(templates)) :]
    if not len(changed):
        return templates.float()
    return templates.float().index_put_((changed,), _changed(templates[changed], recipe))


def _changed(templates: Tensor, recipe: GaitRecipe) -> Tensor:
    if (laden := torch.rand(len(templates)) < recipe.backpack).any():
        templates = templates.index_put((laden,), with_backpacks(templates[laden]))
    templates = templates.permute(0, 3, 1, 2).contiguous() / 255
    between = partial(uniform, len(templates))

    def chance(probability: float) -> Tensor:
        return (between(0, 1) < probability).float()

    def band(top: Tensor, bottom: Tensor) -> Tensor:
        return ((Y - top) * 12).clamp(0, 1) * ((bottom - Y) * 16).clamp(0, 1)

    moved = chance(recipe.tilt)
    tilt = moved * between(-0.2, 1) * between(0, 0.16)
    coat = chance(recipe.coat) * band(between(-0.82, -0.66), between(0, 0.7))
    widths = 1 + coat * between(0.03, 0.3) - tilt * Y + moved * between(-0.03, 0.03)
    widths = widths + coat * between(-0.1, 0.5).clamp(min=0) * (Y + 0.3).clamp(min=0)  # flared
    across = X * (1 - 2 * chance(recipe.mirror))
    across = across + moved * (between(-0.03, 0.03) + between(-0.08, 0.08) * Y)
    hurried = chance(recipe.stride)
    widths = widths + hurried * (between(-0.05, 0.05) + between(-0.25, 0.25) * Y.clamp(min=0))
    across = across + hurried * between(-0.1, 0.1) * Y.clamp(max=0)  # leaning from the hips
    down = Y * (1 + moved * between(-0.02, 0.02)) + moved * between(-0.015, 0.015)
    down = down - tilt * (1 - Y**2) / 2 + moved * between(-0.03, 0.03) * X
    grid = torch.stack([across / widths, down], 3)
    templates = functional.grid_sample(templates, grid, align_corners=False)

    energy = templates.mean(1, keepdim=True)
    calmer_arms = hurried * between(-0.1, 0.3) * (Y < 0.1)
    templates = templates.lerp(energy, calmer_arms[:, None]).clamp(0, 1)

    # A coat hides much of the arms' and thighs' swing.
    draped = (energy * between(1.3, 2.5)[:, None]).clamp(max=1)
    templates = templates.lerp(torch.maximum(templates, draped), (coat * between(0, 1))[:, None])

    _spoil_outlines(templates, recipe.outline)

    for fill, low, high in (
        (1.0, -0.5, 0.5),
        (0.0, -1.0, 1.0),
        (1.0, 0.9, 1.05),
    ):  # bag, hole, shadow
        wide, tall = between(0.1, 0.35), between(0.05, 0.2 if low < 0 else 0.08)
        apart = ((X - between(-0.4, 0.4)) / wide) ** 2 + ((Y - between(low, high)) / tall) ** 2
        patch = (
            chance(recipe.patch / 2) * (3 - 3 * apart).clamp(0, 1) * between(0.5, 1.5).clamp(max=1)
        )
        templates.lerp_(torch.tensor(fill), patch[:, None])
    return (templates * 255).permute(0, 2, 3, 1)
