"""Takes the weights of an exported gait model, so that training can go on from it."""

from __future__ import annotations

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from edgegait.lab.training.gait_net import Embedder, Trunk

_FILTER_NORM = 2.0  # about what training settles at; it sets the size of a step


@torch.no_grad()
def inherit(model: Path, trunk: Trunk, embedder: Embedder, examples: Tensor) -> None:
    """The export folded each batch norm into its convolution; `examples` set them apart again."""
    graph = onnx.load(model).graph
    stored = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in stored:
            levels, scale, zero = (stored[name] for name in node.input)
            stored[node.output[0]] = ((levels.float().movedim(0, -1) - zero) * scale).movedim(-1, 0)
    convolutions = [n for n in graph.node if n.op_type == "Conv" and "loads" not in n.name]
    after_stem = next(node for node in graph.node if node.op_type == "Add")
    trunk.place_bias.copy_(stored[after_stem.input[1]])
    embedder.project.copy_(next(t for name, t in stored.items() if name.endswith("project")))

    layers = [layer for layer in trunk.modules() if isinstance(layer, nn.Conv2d)]
    norms = [layer for layer in trunk.modules() if isinstance(layer, nn.BatchNorm2d)]
    folded: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    for node, layer, norm in zip(convolutions, layers, norms, strict=True):
        weight, bias = (stored[name] for name in node.input[1:])
        gain = weight.flatten(1).norm(dim=1).clamp(min=1e-9) / _FILTER_NORM
        layer.weight.copy_(weight / gain.view(-1, 1, 1, 1))
        folded[norm] = gain, bias

    def unfold(norm: nn.BatchNorm2d, given: tuple[Tensor]) -> None:
        gain, bias = folded[norm]
        deviation, mean = torch.std_mean(given[0], (0, 2, 3))
        norm.weight.copy_(gain * deviation)
        norm.bias.copy_(gain * mean + bias)

    hooks = [norm.register_forward_pre_hook(unfold) for norm in norms]
    trunk(examples)
    for hook in hooks:
        hook.remove()
