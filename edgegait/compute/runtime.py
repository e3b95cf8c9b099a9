"""Runs a network file on one thread: ONNX on onnxruntime, or TFLite on LiteRT."""

from __future__ import annotations

import hashlib
import io
import json
import os
import threading
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary
from zipfile import ZipFile, is_zipfile

from numpy.typing import NDArray

from edgegait.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # This only works if it is set before the import.

import onnxruntime

PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
_PACKAGE = Path(__file__).parents[1]
_engines: WeakValueDictionary[tuple[str, str], _Onnx | _LiteRT] = WeakValueDictionary()
_loading = threading.Lock()


def shipped(name: str) -> Path:
    """The path of a file in models/, which is inside an installed package or beside a checkout."""
    inside = _PACKAGE / "models"
    return (inside if inside.is_dir() else _PACKAGE.parent / "models") / name


def installed_runtimes() -> list[str]:
    providers = onnxruntime.get_available_providers()
    found = [name for name, provider in PROVIDERS.items() if provider in providers]
    return found + ["litert"] * any(map(find_spec, ("ai_edge_litert", "tflite_runtime")))


def _onnx_runtime(asked: str) -> str:
    return asked if PROVIDERS.get(asked) in onnxruntime.get_available_providers() else "cpu"


class Network:
    """A model with one input and one output. Any thread may run it.

    Networks of the same file share one session, however many cameras use them.
    """

    def __init__(self, path: Path, input_name: str | None = None, runtime: str = "cpu") -> None:
        try:
            content = path.read_bytes()
            self.digest = hashlib.sha256(content).hexdigest()[:16]
            runtime = "litert" if path.suffix == ".tflite" else _onnx_runtime(runtime)
            with _loading:
                if not (engine := _engines.get(key := (self.digest, runtime))):
                    engine = _engines[key] = (
                        _LiteRT(content) if runtime == "litert" else _Onnx(content, *key)
                    )
        except OSError as error:
            raise InputError(f"{path}: cannot read the model: {error.strerror}") from error
        except ModuleNotFoundError as error:
            raise InputError(
                f"{path}: install edgegait with the extra [{runtime}] to run it"
            ) from error
        except Exception as error:  # the runtimes' errors share no narrower base
            raise InputError(f"{path}: the model is damaged, or is not a model") from error
        if len(engine.inputs) != 1 or input_name not in (None, *engine.inputs):
            raise InputError(f"{path}: not a model that takes {input_name or 'one input'}")
        (self.input_shape,) = engine.inputs.values()
        self.run, self.metadata = engine.run, engine.metadata
        self.runtime = engine.runtime  # This may differ from the runtime that was asked for.


class _Onnx:
    def __init__(self, content: bytes, digest: str, runtime: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Its errors reach us as exceptions, so it need not log.
        if runtime == "cpu":
            session = onnxruntime.InferenceSession(content, options, [PROVIDERS[runtime]])
        else:
            from edgegait.compute.gpu import gpu_session

            providers = list(PROVIDERS.values())[list(PROVIDERS).index(runtime) :]
            session, busiest = gpu_session(content, digest, options, providers)
            runtime = next(name for name, provider in PROVIDERS.items() if provider == busiest)
        self._session, self.runtime = session, runtime
        self.inputs: dict[str, list[Any]] = {i.name: i.shape for i in session.get_inputs()}
        self._outputs = [session.get_outputs()[0].name]
        self.metadata: dict[str, str] = session.get_modelmeta().custom_metadata_map

    def run(self, batch: NDArray[Any]) -> NDArray[Any]:
        output: NDArray[Any] = self._session.run(self._outputs, dict.fromkeys(self.inputs, batch))[
            0
        ]
        return output


class _LiteRT:
    runtime = "litert"

    def __init__(self, content: bytes) -> None:
        package = "tflite_runtime" if not find_spec("ai_edge_litert") else "ai_edge_litert"
        self._interpreter = import_module(f"{package}.interpreter").Interpreter(
            model_content=content, num_threads=1
        )
        self._interpreter.allocate_tensors()
        inputs, self._lock = self._interpreter.get_input_details(), threading.Lock()
        self._ends = inputs[0]["index"], self._interpreter.get_output_details()[0]["index"]
        self.inputs: dict[str, list[Any]] = {
            i["name"].removeprefix("serving_default_").partition(":")[0]: i["shape"].tolist()
            for i in inputs
        }
        self.metadata: dict[str, str] = {}
        if is_zipfile(file := io.BytesIO(content)):  # TFLite attaches files as a zip archive.
            with ZipFile(file) as attached:
                if "metadata.json" in attached.namelist():
                    self.metadata = json.loads(attached.read("metadata.json"))

    def run(self, batch: NDArray[Any]) -> NDArray[Any]:
        with self._lock:
            self._interpreter.set_tensor(self._ends[0], batch)
            self._interpreter.invoke()
            output: NDArray[Any] = self._interpreter.get_tensor(self._ends[1])
        return output
