"""Several exported networks, whose mean embedding one network can learn (distillation)."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgegait.gait.network import model_path
from edgegait.lab.training.gait_net import Embedder, Trunk, strips_of
from edgegait.lab.training.inherit import inherit_gait
from edgegait.lab.training.layers import half_precision


class Teachers:
    """Each network has its own axes, so `examples` turn every strip's to the first network's."""

    def __init__(self, models: Sequence[str], examples: Tensor) -> None:
        self._networks = []
        for model in models:
            inherit_gait(model_path(model), trunk := Trunk(), embedder := Embedder(), examples)
            self._networks.append(nn.Sequential(trunk, embedder).eval())
        strips = self._strips(examples)
        left, _, right = torch.linalg.svd(strips.mT @ strips[0])
        self._turns: Tensor = left @ right

    def __call__(self, templates: Tensor) -> Tensor:
        return functional.normalize((self._strips(templates) @ self._turns).sum(0), dim=2)

    @torch.no_grad()
    def _strips(self, templates: Tensor) -> Tensor:
        with half_precision():
            return torch.stack([strips_of(network(templates)) for network in self._networks])
