"""Writes a trained network as ONNX, in float and statically quantised to int8."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path

import onnx
import torch

import edgegait.compute.runtime  # noqa: F401  (turns onnxruntime's telemetry off)

# isort: split
from onnxruntime import quantization

from edgegait.compute.arrays import Image
from edgegait.lab.training.loop import Task
from edgegait.lab.training.rounding import round_weights

_OPSET, _IR_VERSION = 17, 8  # These are the newest that JetPack 6's onnxruntime reads.


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str, batches: Iterator[Image]) -> None:
        self._feeds = ({name: batch} for batch in batches)

    def get_next(self) -> dict[str, Image] | None:
        return next(self._feeds, None)


def export(task: Task, float_path: Path, int8_path: Path) -> None:
    network = task.eval().finished().eval()
    _write(task, network, float_path)
    round_weights(network, task.examples())
    _write(task, network, int8_path)
    quantization.quant_pre_process(int8_path, int8_path, skip_symbolic_shape=True)
    quantization.quantize_static(
        int8_path,
        int8_path,
        _Examples(task.input_name, task.examples()),
        quant_format=quantization.QuantFormat.QDQ,
        op_types_to_quantize=["Conv", "Add", "Relu", "Resize", "MaxPool", "AveragePool", "Gemm"],
        per_channel=True,
        # onnxruntime leaves a signed activation that feeds two layers in float on x86.
        activation_type=quantization.QuantType.QUInt8,
        reduce_range=True,  # Full-range weights overflow on x86 without VNNI.
        extra_options={"CalibMovingAverage": True},
    )


def _write(task: Task, network: torch.nn.Module, path: Path) -> None:
    with warnings.catch_warnings():
        # This exporter is deprecated, but the newer one cannot write opset 17.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (torch.from_numpy(next(task.examples())),),
            path,
            input_names=[task.input_name],
            dynamic_axes={task.input_name: task.free_axes},
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load(path)
    model.ir_version = _IR_VERSION
    onnx.save(model, path)


def describe(path: Path, metadata: dict[str, str]) -> None:
    model = onnx.load(path)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
