"""Runs a network file on one thread."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from edgegait.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # only heeded if set before the import

import onnxruntime

_PACKAGE = Path(__file__).parent


def shipped(name: str) -> Path:
    """A file of models/, which a wheel carries inside the package and a checkout beside it."""
    inside = _PACKAGE / "models"
    return (inside if inside.is_dir() else _PACKAGE.parent / "models") / name


class Network:
    """An ONNX model with one input, which must have the given name."""

    def __init__(self, path: Path, input_name: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # its errors reach us as exceptions
        try:
            content = path.read_bytes()
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except OSError as error:
            raise InputError(f"{path}: cannot read the model: {error.strerror}") from error
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{path}: the model is damaged or is not an ONNX file") from error
        if [given.name for given in self._session.get_inputs()] != [input_name]:
            raise InputError(f"{path}: not an edgegait model that takes {input_name}")
        self._input = input_name
        self.digest = hashlib.sha256(content).hexdigest()[:16]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, batch: NDArray[Any]) -> NDArray[Any]:
        output: NDArray[Any] = self._session.run(None, {self._input: batch})[0]
        return output
