"""Turns the evidence of an open visit into a message, with its verdict and traits."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import closing
from statistics import median

from edgegait.errors import EdgegaitError
from edgegait.events import Trait, Visit
from edgegait.recognition.decision import Evidence, Verdict
from edgegait.recognition.fusion import teaches
from edgegait.recognition.recogniser import Recogniser
from edgegait.recognition.walks import new_walk
from edgegait.roster.store import Roster
from edgegait.tracking.visits import OpenVisit
from edgegait.traits.physique import physique
from edgegait.traits.scoped import ScopedTraits
from edgegait.traits.tones import tones
from edgegait.vision.camera import Pinhole

_log = logging.getLogger(__name__)


class Reporter:
    def __init__(self, recogniser: Recogniser) -> None:
        self.recogniser, self._scoped = recogniser, ScopedTraits(recogniser.roster)

    def report(self, visit: OpenVisit, lap: Callable[[str], None]) -> Visit | None:
        """The message that the visit's new evidence calls for, if any."""
        visit.features.extend(self.recogniser.features(visit.take_cycles()))
        lap("gait network")
        final, face = visit.has_ended, visit.face.embedding if visit.face else None
        if not (final if visit.decided else visit.is_person):
            return None
        cues = self.recogniser.weigh(visit.features, face, final=final)
        if cues or visit.features or (face and not visit.tracklet):
            verdict = self.recogniser.verdict(cues, final=final)
        else:
            verdict = Verdict("undetermined", reason=visit.obstacle)
        is_unmatched = verdict.status == "stranger" or verdict.reason == "too close to call"
        doubt = visit.tracklet.doubt if visit.tracklet and cues and not face else None
        if doubt == "changing light" or (doubt and is_unmatched):  # light can fake a similarity too
            verdict = Verdict("undetermined", reason=doubt)
        if verdict.status == "undetermined" and not final:
            return None
        visit.decided = True
        if final and verdict.person:
            self._learn_clothes(visit, verdict.person, cues)
        first_ms, last_ms = visit.span_ms
        return Visit(
            id=visit.id,
            device=self.recogniser.settings.device,
            phase="ended" if final else "decided",
            status=verdict.status,
            person=verdict.person,
            confidence=round(verdict.confidence, 3),
            evidence=[cue.kind for cue in cues] or ["gait"] * bool(visit.features),
            reason=verdict.reason,
            direction=visit.direction,
            start_s=first_ms / 1000,
            end_s=last_ms / 1000,
            traits=self._traits(visit, verdict.person if final else None),
        )

    def _traits(self, visit: OpenVisit, person: str | None) -> dict[str, Trait]:
        """Scoped ones wait for the end, which may yet withdraw the name."""
        tracklet, gait, walk = visit.tracklet, self.recogniser.gait, None
        traits = gait.traits(visit.features) if gait else {}
        if tracklet and tracklet.periods:
            walk, camera = (
                tracklet.walk(),
                Pinhole.calibrated(self.recogniser.settings, tracklet.view),
            )
            traits = physique(walk, median(tracklet.periods) / 1000, camera) | traits
            if "carrying" in traits and traits["carrying"].label != "nothing":
                traits.pop("build", None)
        return traits | (
            self._scoped.of(person, walk, lambda: self._tones(visit)) if person else {}
        )

    def _tones(self, visit: OpenVisit) -> dict[str, Trait]:
        portrait, models = visit.face.portrait if visit.face else None, self.recogniser.face_models
        if portrait is None or not models or not (face := models.detector.in_portrait(portrait)):
            return {}
        return tones(portrait, face)

    def _learn_clothes(self, visit: OpenVisit, person: str, cues: list[Evidence]) -> None:
        """Only the walk of someone who came alone is surely that face's."""
        days, tracklet = self.recogniser.settings.learn_clothes_days, visit.tracklet
        is_lone_walk = tracklet and tracklet.was_alone and visit.features and not visit.is_crowd
        if teaches(cues, person) and days and tracklet and is_lone_walk:
            walk = tracklet.walk()
            try:
                with closing(Roster(self.recogniser.roster.folder)) as roster:
                    roster.learn(
                        person,
                        new_walk(walk, walk.cycles(), "learnt", self.recogniser.settings),
                        days,
                    )
            except EdgegaitError as error:  # a full card must not lose the visit
                _log.warning("%s", error)
