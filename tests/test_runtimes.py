import numpy as np
import pytest

from edgegait import GaitModel
from edgegait.recognition.calibration import calibration_in
from edgegait.synthetic.body import Body
from edgegait.synthetic.masks import walking_masks


@pytest.mark.parametrize("view", [0, 45, 90])
def test_onnxruntime_and_litert_agree(view):
    masks = walking_masks(Body.random(view), (np.arange(50) / 25).tolist(), view)
    onnx, tflite = GaitModel.load("gait"), GaitModel.load("gait-tflite")
    assert (onnx.runtime, tflite.runtime) == ("cpu", "litert")
    assert onnx.embed(masks, 25) @ tflite.embed(masks, 25) > 0.98  # each is about 0.99 from float
    assert calibration_in(onnx) == calibration_in(tflite)
