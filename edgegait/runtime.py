"""Runs a network file on one thread: ONNX on onnxruntime, or TFLite on LiteRT."""

from __future__ import annotations

import hashlib
import io
import json
import os
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from numpy.typing import NDArray

from edgegait.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # only heeded if set before the import

import onnxruntime

_PACKAGE = Path(__file__).parent
_Loaded = tuple[Callable[[NDArray[Any]], NDArray[Any]], list[str], dict[str, str]]


def shipped(name: str) -> Path:
    """A file of models/, which a wheel carries inside the package and a checkout beside it."""
    inside = _PACKAGE / "models"
    return (inside if inside.is_dir() else _PACKAGE.parent / "models") / name


class Network:
    """A model with one input, which must have the given name, and one output."""

    def __init__(self, path: Path, input_name: str) -> None:
        try:
            content = path.read_bytes()
            self.run, inputs, self.metadata = (_litert if path.suffix == ".tflite" else _onnx)(
                content
            )
        except OSError as error:
            raise InputError(f"{path}: cannot read the model: {error.strerror}") from error
        except ModuleNotFoundError as error:
            raise InputError(
                f"{path}: install edgegait with the extra [litert] to run it"
            ) from error
        except Exception as error:  # the runtimes' errors share no narrower base
            raise InputError(f"{path}: the model is damaged, or is not a model") from error
        if inputs != [input_name]:
            raise InputError(f"{path}: not an edgegait model that takes {input_name}")
        self.runtime = "LiteRT" if path.suffix == ".tflite" else "onnxruntime"
        self.digest = hashlib.sha256(content).hexdigest()[:16]


def _onnx(content: bytes) -> _Loaded:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # its errors reach us as exceptions
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    inputs = [given.name for given in session.get_inputs()]
    metadata = session.get_modelmeta().custom_metadata_map
    return lambda batch: session.run(None, {inputs[0]: batch})[0], inputs, metadata


def _litert(content: bytes) -> _Loaded:
    package = "ai_edge_litert" if find_spec("ai_edge_litert") else "tflite_runtime"
    interpreter = import_module(f"{package}.interpreter").Interpreter
    metadata = json.loads(ZipFile(io.BytesIO(content)).read("metadata.json"))
    runner = interpreter(model_content=content, num_threads=1).get_signature_runner()
    inputs = list(runner.get_input_details())
    return lambda batch: runner(**{inputs[0]: batch}).popitem()[1], inputs, metadata
