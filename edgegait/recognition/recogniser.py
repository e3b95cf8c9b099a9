"""The matchers that the settings choose, and their joint verdict."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from edgegait.config import Settings
from edgegait.face.models import FaceEmbedding, FaceModels
from edgegait.gait.cycles import Cycle
from edgegait.gait.network import GaitModel
from edgegait.gait.walk import Walk
from edgegait.recognition.decision import Evidence, Verdict
from edgegait.recognition.fusion import fuse
from edgegait.recognition.matcher import GaitMatcher, Matcher
from edgegait.roster.names import folded
from edgegait.roster.records import NewWalk
from edgegait.roster.store import Roster


@dataclass
class Recogniser:
    roster: Roster
    settings: Settings
    model: GaitModel
    face_models: FaceModels | None
    gait: GaitMatcher[Any] | None
    faces: Matcher[FaceEmbedding] | None

    def features(self, cycles: Iterable[Cycle]) -> list[Any]:
        return list(map(self.gait.describe, cycles)) if self.gait else []

    def weigh(
        self, features: Sequence[Any], face: FaceEmbedding | None, *, final: bool
    ) -> list[Evidence]:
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
        return fuse(cues, self.roster.consenting, self.settings.false_accept_cost, final=final)

    def lookalikes(
        self, name: str, walks: Sequence[NewWalk], faces: Sequence[FaceEmbedding] = ()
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
