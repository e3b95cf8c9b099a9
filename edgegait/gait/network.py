"""The gait network, which turns the templates of a cycle into a vector."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edgegait.compute.arrays import Floats, Image, unit
from edgegait.compute.runtime import Network, shipped
from edgegait.gait.cycles import Cycle, cycles_of
from edgegait.gait.embedding import (
    PER_STRIP,
    STRIPS,
    CycleFeatures,
    Embedding,
    cosine_vector,
    embedding_of,
)
from edgegait.gait.period import leg_spread, thumbnail
from edgegait.gait.templates import facing_left, phase_templates
from edgegait.gait.walk import Walk

INPUT = "templates"
SHIPPED = {"gait": "gait.onnx", "gait-tflite": "gait.tflite", "gait-rendered": "gait-rendered.onnx"}
LOADS = ("nothing", "bag", "coat")
_HEAD_ON_SPREAD, _SIDE_ON_SPREAD = 300, 900
_STEP_SAMPLES = (np.arange(16).reshape(2, 8) + 0.5) / 16  # shares of a cycle


def model_path(model: str | os.PathLike[str], folder: Path = Path()) -> Path:
    return shipped(SHIPPED[str(model)]) if model in SHIPPED else folder / os.path.expanduser(model)


class GaitModel:
    """The network's output is the vector, then optional log odds: of LOADS, and of good quality."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.name, self.metadata = network.digest, network.metadata

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] = "gait", folder: Path = Path(), runtime: str = "cpu"
    ) -> GaitModel:
        """Load a shipped model by name, or a file, which may be relative to `folder`."""
        path = model_path(model, folder)
        if runtime == "litert" and path.with_suffix(".tflite").exists():
            path = path.with_suffix(".tflite")
        return cls(Network(path, INPUT, runtime))

    @property
    def runtime(self) -> str:
        return self._network.runtime

    def embed(
        self,
        masks: Iterable[ArrayLike],
        fps: float | None = None,
        *,
        timestamps: Sequence[float] | None = None,
    ) -> Floats | None:
        """A unit vector for one person's 0/1 masks, or None if they show no gait cycle.

        Give the frame rate, or each mask's time in seconds. Compare vectors by their cosine.
        """
        return self.vector(cycles_of(masks, fps, timestamps))

    def vector(self, cycles: Sequence[Cycle]) -> Floats | None:
        return cosine_vector(list(map(self.describe, cycles))) if cycles else None

    def embedding(self, walk: Walk) -> Embedding | None:
        cycles = walk.cycles()
        return embedding_of(list(map(self.describe, cycles)), walk.scene) if cycles else None

    def describe(self, cycle: Cycle, templates: Image | None = None) -> CycleFeatures:
        """Training passes altered `templates` in place of the cycle's own."""
        if templates is None:
            templates = facing_left(phase_templates(cycle))
        vector, loads, quality = self.read_templates(templates)
        spread = leg_spread(thumbnail(templates).reshape(-1, templates.shape[2]).T).mean()
        side_on = (spread - _HEAD_ON_SPREAD) / (_SIDE_ON_SPREAD - _HEAD_ON_SPREAD)
        return CycleFeatures(vector, cycle.period.ms, side_on, quality, _step_places(cycle), loads)

    def read_templates(self, templates: Image) -> tuple[Floats, Floats, float]:
        """A unit vector, the probability of each load, and the quality."""
        output = self._network.run(np.ascontiguousarray(templates[None]))[0]
        vector, odds = (
            output[: STRIPS * PER_STRIP],
            np.exp(output[STRIPS * PER_STRIP :].clip(-30, 30)),
        )
        has_quality = len(odds) % len(LOADS)
        loads = odds[: len(odds) - has_quality]
        return (
            unit(vector),
            loads / (loads.sum() or 1),
            odds[-1] / (1 + odds[-1]) if has_quality else 1,
        )


def _step_places(cycle: Cycle) -> Floats:
    """The feet's column and row and the body's height, averaged over each step."""
    left, top, right, bottom = np.array(cycle.boxes, float).T
    moments = cycle.start_ms + _STEP_SAMPLES * cycle.period.ms
    tracks = (left + right) / 2, bottom, bottom - top
    return np.asarray(
        np.array([np.interp(moments, cycle.times, track) for track in tracks]).mean(axis=2).T
    )
