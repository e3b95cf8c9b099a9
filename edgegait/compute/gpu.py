"""Sessions on a Jetson's GPU, through TensorRT or CUDA."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime
import platformdirs

_TENSORRT = "TensorrtExecutionProvider"


def gpu_session(content: bytes, digest: str, options: Any, providers: list[str]) -> tuple[Any, str]:
    """Return a session, and the provider that did most of the work in a trial run.

    onnxruntime lists a provider even if it has refused every node, so only a profile shows which
    one runs. The trial also builds TensorRT's engine, which is cached for the next start.
    """
    settings: list[dict[str, object]] = [{} for _ in providers]
    if providers[0] == _TENSORRT:
        from edgegait.compute.dequantise import dequantised

        content = dequantised(content)
        # TensorRT's cache key ignores the weights, so each model gets its own folder.
        cache = platformdirs.user_cache_path("edgegait") / f"{digest}-{onnxruntime.__version__}"
        cache.mkdir(0o700, parents=True, exist_ok=True)
        settings[0] = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
    with TemporaryDirectory() as scratch:
        options.enable_profiling, options.profile_file_prefix = True, f"{scratch}/profile"
        session = onnxruntime.InferenceSession(content, options, providers, settings)
        session.run(None, {given.name: _blank(given) for given in session.get_inputs()})
        # If the session fell back to other providers, it began a new profile.
        events = json.loads(Path(session.end_profiling()).read_text())
    microseconds: Counter[str] = Counter()
    for event in events:
        if provider := event.get("args", {}).get("provider"):
            microseconds[provider] += event["dur"]
    return session, microseconds.most_common(1)[0][0]


def _blank(given: Any) -> Any:
    shape = [side if isinstance(side, int) else 1 for side in given.shape]
    return np.zeros(shape, np.uint8 if given.type == "tensor(uint8)" else np.float32)
