"""Loads the weights of an exported model, so that training can continue from it."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from edgegait.lab.training.gait_net import Embedder, Trunk
from edgegait.lab.training.gait_whitening import NearIdentity

_MOMENTUM = 0.1  # torch's default
_FILTER_NORM = 2.0  # Training settles near this norm, which sets the relative size of a step.


def _weights(graph: onnx.GraphProto) -> dict[str, Tensor]:
    stored = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in stored:
            levels, scale, zero = (stored[name] for name in node.input)
            stored[node.output[0]] = ((levels.float().movedim(0, -1) - zero) * scale).movedim(-1, 0)
    return stored


@torch.no_grad()
def inherit_gait(model: Path, trunk: Trunk, embedder: Embedder, examples: Tensor) -> None:
    graph = onnx.load(model).graph
    stored = _weights(graph)
    after_stem = next(
        node for node in graph.node if node.op_type == "Add" and "loads" not in node.name
    )
    trunk.place_bias.copy_(stored[after_stem.input[1]])
    embedder.project.copy_(next(t for name, t in stored.items() if name.endswith("project")))
    centre = next(node for node in graph.node if node.op_type == "BatchNormalization")
    statistics = dict(zip(("running_mean", "running_var"), centre.input[3:], strict=True))
    embedder.centre.load_state_dict(
        {key: stored[name] for key, name in statistics.items()}, strict=False
    )
    inherit_layers(model, trunk, examples)


def inherited_whitening(model: Path) -> NearIdentity:
    graph = onnx.load(model).graph
    product = next(
        node for node in graph.node if node.op_type == "Gemm" and "loads" not in node.name
    )
    rest = _weights(graph)[product.input[1]]
    layer = NearIdentity(torch.eye(len(rest)))
    layer.rest.weight.data = rest
    return layer


@torch.no_grad()
def inherit_layers(model: Path, network: nn.Module, examples: Tensor) -> None:
    """Load the convolutions, and use `examples` to unfold the batch norms that export fused."""
    graph = onnx.load(model).graph
    stored, folded = _weights(graph), {}
    nodes = [node for node in graph.node if node.op_type == "Conv" and "loads" not in node.name]
    layers = [
        pair for pair in pairwise([*network.modules(), None]) if isinstance(pair[0], nn.Conv2d)
    ]
    for node, (layer, following) in zip(nodes, layers, strict=True):
        assert isinstance(layer, nn.Conv2d)
        weight, bias = (stored[name] for name in node.input[1:])
        if isinstance(following, nn.BatchNorm2d):
            gain = weight.flatten(1).norm(dim=1).clamp(min=1e-9) / _FILTER_NORM
            layer.weight.copy_(weight / gain.view(-1, 1, 1, 1))
            folded[following] = gain, bias
        else:
            layer.load_state_dict({"weight": weight, "bias": bias})

    def unfold(norm: nn.BatchNorm2d, given: tuple[Tensor]) -> None:
        gain, bias = folded[norm]
        deviation, mean = torch.std_mean(given[0], (0, 2, 3))
        norm.weight.copy_(gain * deviation)
        norm.bias.copy_(gain * mean + bias)
        norm.momentum = 1  # The running statistics must become exactly this batch's.

    hooks = [norm.register_forward_pre_hook(unfold) for norm in folded]
    network(examples)
    for norm, hook in zip(folded, hooks, strict=True):
        norm.momentum = _MOMENTUM
        hook.remove()
