"""A door's matchers, and their joint verdict."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from edgegait.config import Settings
from edgegait.events import Reason
from edgegait.face.models import FaceEmbedding, FaceModels
from edgegait.gait.network import GaitModel
from edgegait.gait.walk import Walk
from edgegait.recognition.decision import Cue, Verdict, decide
from edgegait.recognition.matcher import GaitMatcher, GaitProbe, Matcher
from edgegait.roster.store import Roster


@dataclass
class Recogniser:
    roster: Roster
    settings: Settings
    load_model: Callable[[], GaitModel]  # A baseline needs the network only for enrolment.
    face_models: FaceModels | None
    gait: GaitMatcher[Any] | None
    faces: Matcher[FaceEmbedding] | None

    @property
    def model(self) -> GaitModel:
        return self.load_model()

    def probe(self, walk: Walk) -> GaitProbe:
        return GaitProbe(
            list(map(self.gait.describe, walk.cycles())) if self.gait else [], walk.scene
        )

    def weigh(self, walk: GaitProbe | None, face: FaceEmbedding | None = None) -> list[Cue]:
        cues = [
            self.gait.weigh(walk) if self.gait and walk and walk.features else None,
            self.faces.weigh(face) if self.faces and face else None,
        ]
        return [cue for cue in cues if cue]

    def verdict(
        self, cues: Sequence[Cue], *, final: bool = True, spoilt: Reason | None = None
    ) -> Verdict:
        cost = self.settings.false_accept_cost
        return decide(cues, self.roster.count(), cost, final=final, spoilt=spoilt)

    def close(self) -> None:
        if self.gait:
            self.gait.close()
        self.roster.close()
