"""What a protocol is given, and what it gives back."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.gait.network import GaitModel, model_path
from edgegait.lab import datasets
from edgegait.lab.trials import Embedded, embed_casia

_Z = 1.96


@dataclass(frozen=True)
class Bench:
    model_name: str = "gait"
    public: Path | None = None
    clips: Path | None = None
    faces: Path | None = None
    matcher: str = "network"
    segmenter: str = "refined"
    environment: str = "air"
    learns: bool = False  # whether a new door learns from the walks that are played to it
    submerged: bool = False  # video is seen through simulated water

    @property
    def data(self) -> Path:
        if not self.public:
            raise InputError("this protocol needs --data")
        return self.public

    @cached_property
    def settings(self) -> Settings:
        chosen = {key: getattr(self, key) for key in ("matcher", "segmenter", "environment")}
        faces = {"face_models": str(self.faces.absolute())} if self.faces else {}
        return Settings().changed(
            {"model": str(model_path(self.model_name).absolute())} | chosen | faces
        )

    @cached_property
    def model(self) -> GaitModel:
        return GaitModel.load(self.model_name)

    @cached_property
    def validation(self) -> Embedded:
        return embed_casia(self.model, datasets.casia_b(self.data, datasets.VALIDATION_PEOPLE))


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    count: int | None = None  # how many walks a share is of

    @classmethod
    def share(cls, name: str, outcomes: Iterable[object]) -> Figure:
        hits = np.fromiter(outcomes, bool)
        return cls(name, float(hits.mean()) if len(hits) else math.nan, len(hits))

    def __str__(self) -> str:
        """A share comes with Wilson's 95% interval, which takes the walks as independent."""
        if self.count is None:
            return f"{self.name}: {self.value:.3f}"
        if not self.count:
            return f"{self.name}: no cases"
        p, k = self.value, _Z**2 / self.count
        middle, reach = (p + k / 2) / (1 + k), math.sqrt(k * p * (1 - p) + k * k / 4) / (1 + k)
        return (
            f"{self.name}: {p:.1%} of {self.count} ({abs(middle - reach):.1%} to"
            f" {middle + reach:.1%})"
        )
