"""What can be shown of TensorRT without a GPU, and the sharing of sessions."""

import numpy as np
import onnx
import pytest

from edgegait.compute import runtime
from edgegait.compute.dequantise import dequantised
from edgegait.compute.runtime import Network, shipped
from edgegait.gait.network import GaitModel
from edgegait.gait.walk import Walk
from edgegait.roster.store import Roster


def test_the_form_for_tensorrt_is_float_and_agrees_with_the_shipped_model(home, tmp_path):
    (tmp_path / "float.onnx").write_bytes(dequantised(shipped("gait.onnx").read_bytes()))
    onnx.checker.check_model(model := onnx.load(tmp_path / "float.onnx"), full_check=True)
    assert not [node for node in model.graph.node if "uantize" in node.op_type or node.domain]
    assert {t.data_type for t in model.graph.initializer} <= {
        onnx.TensorProto.FLOAT,
        onnx.TensorProto.INT64,
    }
    walks = [Walk.unpack(Roster(home).masks(walk)) for walk in range(1, 5)]
    first, second = (
        np.array([loaded.embedding(walk)["vector"] for walk in walks])
        for loaded in (GaitModel.load(), GaitModel.load(tmp_path / "float.onnx"))
    )
    assert np.diag(first @ second.T).min() > 0.99
    assert np.abs(first @ first.T - second @ second.T).max() < 0.02


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_is_listed_but_runs_nothing_is_not_reported(monkeypatch, tmp_path):
    listed, asked = list(runtime.PROVIDERS.values()), []

    class Refusing(runtime.onnxruntime.InferenceSession):
        def __init__(self, content, options, providers, settings=None):
            asked.append(settings)
            super().__init__(content, options, providers[-1:])

        def get_providers(self):
            return listed

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: listed)
    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", Refusing)
    model = GaitModel.load(runtime="tensorrt")
    assert model.runtime == "cpu"
    (cache,) = (tmp_path / "edgegait").glob(f"{model.name}*")
    assert asked[0][0] == {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}


def test_networks_of_one_file_share_a_session():
    first, second, other = (Network(shipped(f"{name}.onnx")) for name in ("mask", "mask", "person"))
    assert first.run == second.run != other.run
