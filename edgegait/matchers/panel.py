"""The matchers that the settings choose, and their joint verdict."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import Any

from edgegait.config import Settings
from edgegait.executors import INLINE
from edgegait.face.models import FaceModels, Print
from edgegait.gait.walk import Walk
from edgegait.matchers.decision import Evidence, Verdict
from edgegait.matchers.faces import FaceMatcher
from edgegait.matchers.fusion import fuse
from edgegait.matchers.matcher import GaitMatcher
from edgegait.matchers.network import GaitModel
from edgegait.matchers.walks import NetworkMatcher
from edgegait.roster.names import folded
from edgegait.roster.records import NewWalk
from edgegait.roster.store import Roster


class Panel:
    def __init__(self, folder: Path, settings: Settings, executor: Executor = INLINE) -> None:
        self.roster, self._folder, self._settings = Roster(folder), folder, settings
        self.face_models = FaceModels.installed(folder, settings)
        cost = settings.false_accept_cost
        self.gait: GaitMatcher[Any] = NetworkMatcher(
            self.model, self.roster, cost, settings.environment, executor
        )
        self.faces = self.face_models and FaceMatcher(self.face_models, self.roster, cost)

    @cached_property
    def model(self) -> GaitModel:
        return GaitModel.load(self._settings.model, self._folder, self._settings.runtime)

    def weigh(self, features: Sequence[Any], face: Print | None, *, final: bool) -> list[Evidence]:
        cues = [
            self.gait.weigh(features, final=final) if features else None,
            self.faces.weigh(face, final=final) if self.faces and face else None,
        ]
        return [cue for cue in cues if cue]

    def verdict(self, cues: Sequence[Evidence], *, final: bool) -> Verdict:
        if not cues:
            is_empty = not self.roster.consenting()
            return Verdict(
                "undetermined", reason="nobody enrolled" if is_empty else "not everyone is enrolled"
            )
        return fuse(cues, self.roster.consenting, self._settings.false_accept_cost, final=final)

    def lookalikes(
        self, name: str, walks: Sequence[NewWalk], faces: Sequence[Print] = ()
    ) -> list[str]:
        """The others who would be named for what this person is about to enrol."""
        steps = ([self.gait.describe(c) for c in Walk.unpack(w.masks).cycles()] for w in walks)
        cues = [cue for features in steps for cue in self.weigh(features, None, final=True)]
        cues += [cue for face in faces for cue in self.weigh([], face, final=True)]
        named = {cue.verdict.person for cue in cues}
        return sorted(other for other in named if other and folded(other) != folded(name))

    def close(self) -> None:
        self.gait.close()
        self.roster.close()
