"""Converts an exported gait network to int8 TFLite: `python to_tflite.py FOLDER OUT.tflite`.

onnx2tf pins its own versions of everything, so this runs in an environment of its own and imports
nothing from edgegait. models/README.md gives the commands.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile, ZipInfo

import numpy as np
import onnx
import onnx2tf
from ai_edge_quantizer import quantizer, recipe

# Additions stay in float, because they lose much precision in int8.
_INTEGER_OPERATIONS = ("CONV_2D", "MAXIMUM", "PAD", "MAX_POOL_2D", "FULLY_CONNECTED")


def convert(folder: Path, out: Path) -> None:
    source, examples = onnx.load(folder / "float.onnx"), np.load(folder / "examples.npy")
    name, batches = source.graph.input[0].name, examples[:, None]
    with TemporaryDirectory() as temporary:
        onnx.save(source, copy := Path(temporary) / "net.onnx")  # onnx2tf rewrites its input
        onnx2tf.convert(
            input_onnx_file_path=str(copy),
            output_folder_path=temporary,
            overwrite_input_shape=[f"{name}:{','.join(map(str, batches.shape[1:]))}"],
            keep_shape_absolutely_input_names=[name],
            tflite_backend="flatbuffer_direct",
            non_verbose=True,
        )
        tool = quantizer.Quantizer(str(Path(temporary) / "net_float32.tflite"))
        everything = recipe.static_wi8_ai8()[0]
        tool.load_quantization_recipe(
            [everything | {"operation": op} for op in _INTEGER_OPERATIONS]
        )
        ranges = tool.calibrate({"serving_default": [{name: batch} for batch in batches]})
        out.write_bytes(tool.quantize(ranges).quantized_model)
    with ZipFile(out, "a") as attached:  # TFLite attaches files as a zip archive.
        metadata = {entry.key: entry.value for entry in source.metadata_props}
        attached.writestr(ZipInfo("metadata.json"), json.dumps(metadata))


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:3]))
