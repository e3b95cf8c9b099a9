"""The matchers that the settings choose, and their joint verdict."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import Any

from edgegait.config import Settings
from edgegait.executors import INLINE
from edgegait.face.models import FaceModels, Print
from edgegait.gait.cycles import Cycle
from edgegait.gait.walk import Walk
from edgegait.matchers.decision import Evidence, Verdict
from edgegait.matchers.faces import FaceMatcher
from edgegait.matchers.fusion import fuse
from edgegait.matchers.matcher import GaitMatcher, Matcher
from edgegait.matchers.network import GaitModel
from edgegait.matchers.papers import GAIT_METHODS, gait_method
from edgegait.matchers.walks import NetworkMatcher
from edgegait.roster.names import folded
from edgegait.roster.records import NewWalk
from edgegait.roster.store import Roster


def face_models_of(folder: Path, settings: Settings) -> FaceModels | None:
    if settings.matcher != "face-zones":
        return FaceModels.installed(folder, settings)
    from edgegait.matchers.papers.face_zones import ZonesEmbedder

    return FaceModels(folder / os.path.expanduser(settings.face_models), ZonesEmbedder())


class Panel:
    def __init__(self, folder: Path, settings: Settings, executor: Executor = INLINE) -> None:
        self.roster, self._folder, self._settings = Roster(folder), folder, settings
        self.face_models = face_models_of(folder, settings)
        self.gait, self.faces = self._gait_matcher(executor), self._face_matcher()

    @cached_property
    def model(self) -> GaitModel:
        return GaitModel.load(self._settings.model, self._folder, self._settings.runtime)

    def features(self, cycles: Iterable[Cycle]) -> list[Any]:
        return list(map(self.gait.describe, cycles)) if self.gait else []

    def weigh(self, features: Sequence[Any], face: Print | None, *, final: bool) -> list[Evidence]:
        cues = [
            self.gait.weigh(features, final=final) if self.gait and features else None,
            self.faces.weigh(face, final=final) if self.faces and face else None,
        ]
        return [cue for cue in cues if cue]

    def verdict(self, cues: Sequence[Evidence], *, final: bool) -> Verdict:
        if not cues:
            is_empty = not self.roster.consenting()
            return Verdict(
                "undetermined", reason="nobody enrolled" if is_empty else "roster incomplete"
            )
        return fuse(cues, self.roster.consenting, self._settings.false_accept_cost, final=final)

    def lookalikes(
        self, name: str, walks: Sequence[NewWalk], faces: Sequence[Print] = ()
    ) -> list[str]:
        """The others who would be named for what this person is about to enrol."""
        steps = (self.features(Walk.unpack(walk.masks).cycles()) for walk in walks)
        cues = [cue for features in steps for cue in self.weigh(features, None, final=True)]
        cues += [cue for face in faces for cue in self.weigh([], face, final=True)]
        named = {cue.verdict.person for cue in cues}
        return sorted(other for other in named if other and folded(other) != folded(name))

    def close(self) -> None:
        if self.gait:
            self.gait.close()
        self.roster.close()

    def _gait_matcher(self, executor: Executor) -> GaitMatcher[Any] | None:
        name = self._settings.matcher
        given = self.roster, self._settings.false_accept_cost, self._settings.environment, executor
        if name in GAIT_METHODS:
            from edgegait.matchers.papers.matcher import PaperMatcher

            return PaperMatcher(gait_method(name), *given)
        return NetworkMatcher(self.model, *given) if name == "network" else None

    def _face_matcher(self) -> Matcher[Print] | None:
        cost = self._settings.false_accept_cost
        if self._settings.matcher == "face-zones":
            from edgegait.matchers.papers.face_zones import ZonesMatcher

            return ZonesMatcher(self.roster, cost)
        return FaceMatcher(self.face_models, self.roster, cost) if self.face_models else None
