"""The gait network: cycles in, a vector out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from edgegait.compute.arrays import Floats, Image, unit
from edgegait.compute.runtime import Network, shipped
from edgegait.errors import InputError
from edgegait.events import Trait
from edgegait.gait.cycles import Cycle, cycles_of
from edgegait.gait.embedding import embedding_of, merged, vector_of
from edgegait.gait.period import leg_spread
from edgegait.gait.templates import facing_left, phase_templates

T = TypeVar("T")
INPUT = "templates"
SHIPPED = {"gait": "gait.onnx", "gait-tflite": "gait.tflite", "gait-rendered": "gait-rendered.onnx"}
LOADS = ("nothing", "bag", "coat")
_SURE = 0.5


class CycleFeatures(NamedTuple):
    """What the network makes of one cycle."""

    embedding: Floats
    loads: Floats  # the chance of each of LOADS; empty if the model has no head for them


def model_path(model: str | os.PathLike[str], folder: Path = Path()) -> Path:
    return shipped(SHIPPED[str(model)]) if model in SHIPPED else folder / os.path.expanduser(model)


def carrying_of(readings: Sequence[CycleFeatures]) -> Trait | None:
    if not readings or not len(chances := np.mean([r.loads for r in readings], axis=0)):
        return None
    load = Trait(LOADS[chances.argmax()], round(float(chances.max()), 2), "probability")
    return load if load.value >= _SURE else None


class GaitModel:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.name, self.runtime = network.digest, network.runtime
        self._size = (
            int(network.metadata["vector_size"]) if "vector_size" in network.metadata else None
        )

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] = "gait", folder: Path = Path(), runtime: str = "cpu"
    ) -> GaitModel:
        """A shipped model by name, or a file, which may be relative to `folder`."""
        path = model_path(model, folder)
        if runtime == "litert" and path.with_suffix(".tflite").exists():
            path = path.with_suffix(".tflite")
        return cls(Network(path, INPUT, runtime))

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
        embedding = self.embedding(cycles_of(masks, fps, timestamps))
        return None if embedding is None else vector_of(embedding)

    def embedding(self, cycles: Sequence[Cycle]) -> Floats | None:
        return merged([self.read(cycle).embedding for cycle in cycles]) if cycles else None

    def read(self, cycle: Cycle) -> CycleFeatures:
        shape, loads = self.read_templates(facing_left(phase_templates(cycle)))
        spread = float(leg_spread(cycle.thumbnails).mean())
        return CycleFeatures(embedding_of(shape, cycle.period.ms, spread), loads)

    def read_templates(self, templates: Image) -> tuple[Floats, Floats]:
        """A unit vector, and the chance of each load."""
        output = self._network.run(np.ascontiguousarray(templates[None]))[0]
        vector, loads = np.split(output, [self._size or len(output)])
        return unit(vector), np.exp(loads - np.logaddexp.reduce(loads))

    def carried(self, key: str, kind: type[T]) -> T:
        """A structure that `edgegait export` stored in the model file."""
        try:
            return msgspec.json.decode(self._network.metadata[key], type=kind)
        except (KeyError, msgspec.MsgspecError) as error:
            raise InputError(f"the model has no {key}; make it with `edgegait export`") from error
