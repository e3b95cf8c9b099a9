"""Rounds convolutions' weights to 7 bits so that their errors cancel (Frantar et al., 2023)."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.compute.arrays import Image

_LEVELS = 64  # the levels on each side of zero, as in the quantiser
_DAMPING = 0.01


@torch.no_grad()
def round_weights(network: nn.Module, examples: Iterable[Image]) -> None:
    moments: dict[nn.Conv2d, Tensor] = {}

    def note(layer: nn.Conv2d, given: tuple[Tensor]) -> None:
        assert not isinstance(layer.padding, str)
        patches = functional.unfold(given[0], layer.kernel_size, 1, layer.padding, layer.stride)
        moments[layer] = moments.get(layer, 0) + (patches @ patches.mT).sum(0).double()

    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    for batch in examples:
        network(torch.from_numpy(batch))
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        layer.weight.copy_(_rounded(layer.weight.flatten(1), moments[layer]).view_as(layer.weight))


def _rounded(filters: Tensor, moments: Tensor) -> Tensor:
    """Round one input's weights at a time, and let the remaining weights offset the error."""
    damped = moments + _DAMPING * moments.diagonal().mean() * torch.eye(len(moments))
    remedies = torch.linalg.cholesky(damped.inverse(), upper=True).float()
    steps = filters.abs().amax(1, keepdim=True) / _LEVELS
    levels = filters / steps
    # The largest weight must not change, since the quantiser derives its step from it.
    is_largest, signs = levels.abs() > _LEVELS - 1e-3, levels.sign()
    for i, remedy in enumerate(remedies):
        nearest = levels[:, i].round().clamp(-_LEVELS, _LEVELS)
        nearest = torch.where(is_largest[:, i], signs[:, i] * _LEVELS, nearest)
        levels -= (levels[:, i] - nearest).outer(remedy / remedy[i])
    return levels * steps
