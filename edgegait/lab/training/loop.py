"""The training loop: Muon for convolutions, AdamW for the rest, and a checkpoint every minute."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from tqdm import tqdm

from edgegait.compute.arrays import Image
from edgegait.lab.training.recipe import Recipe

_CHECKPOINT_EVERY_S = 60
_WARM_UP_STEPS = 50
_MOMENTUM = 0.9


class Task(nn.Module, ABC):
    """A network with its data, its loss and any layers that only training needs."""

    network: nn.Module
    input_name: str
    free_axes: ClassVar[dict[int, str]] = {0: "count"}

    @abstractmethod
    def loss(self) -> Tensor:
        """The loss on a fresh batch."""

    @abstractmethod
    def examples(self) -> Iterator[Image]:
        """Batches that show the quantiser the range of each activation."""

    def finished(self) -> nn.Module:
        """The network to export."""
        return self.network


def train(task: Task, recipe: Recipe, checkpoint: Path) -> None:
    """Train to the recipe's last step, going on from `checkpoint` if it exists."""
    kernels = [p for p in task.parameters() if p.ndim == 4 and len(p) > 1]
    others = [p for p in task.parameters() if not any(p is kernel for kernel in kernels)]
    adam = torch.optim.AdamW(others, recipe.adam_rate, weight_decay=0.05, fused=True)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    done = 0
    if checkpoint.exists():
        state = restore(task, checkpoint)
        adam.load_state_dict(state["adam"])
        done, momenta = state["step"], state["momenta"]
    task.train()
    saved, mean_loss = time.monotonic(), 0.0
    bar = tqdm(range(done, recipe.steps), initial=done, total=recipe.steps, mininterval=5)
    for step in bar:
        task.zero_grad()
        loss = task.loss()
        torch.autograd.backward(loss)
        pace = min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / recipe.steps) / 0.7)
        adam.param_groups[0]["lr"] = recipe.adam_rate * pace
        adam.step()
        for kernel, momentum in zip(kernels, momenta, strict=True):
            _muon_step(kernel, momentum, recipe.muon_rate * pace, recipe.weight_decay)
        mean_loss += (loss.item() - mean_loss) / min(step - done + 1, 200)
        bar.set_postfix(loss=f"{mean_loss:.4f}", refresh=False)
        if step + 1 == recipe.steps or time.monotonic() - saved > _CHECKPOINT_EVERY_S:
            state = {
                "step": step + 1,
                "task": task.state_dict(),
                "adam": adam.state_dict(),
                "momenta": momenta,
            }
            torch.save(state, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
            saved = time.monotonic()


def steps_done(checkpoint: Path) -> int:
    return torch.load(checkpoint, weights_only=True)["step"] if checkpoint.exists() else 0


def restore(task: Task, checkpoint: Path) -> dict[str, Any]:
    state: dict[str, Any] = torch.load(checkpoint, weights_only=True)
    task.load_state_dict(state["task"])
    return state


@torch.no_grad()
def _muon_step(kernel: Tensor, momentum: Tensor, rate: float, decay: float) -> None:
    """Step along the nearest orthogonal matrix to the gradient (Jordan et al., 2024).

    torch's own Muon takes matrices only, not convolution kernels.
    """
    assert kernel.grad is not None
    momentum.mul_(_MOMENTUM).add_(kernel.grad)
    update = (kernel.grad + _MOMENTUM * momentum).flatten(1).bfloat16()
    update /= update.norm() + 1e-7
    # This view keeps the Gram matrix small.
    wide = update.T if len(update) > update.shape[1] else update
    for _ in range(4):
        square = wide @ wide.T
        wide.copy_(3.4445 * wide + (-4.775 * square + 2.0315 * square @ square) @ wide)
    kernel.mul_(1 - rate * decay).add_(update.float().view(kernel.shape), alpha=-rate)
