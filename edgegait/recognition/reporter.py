"""Turns the evidence of an open visit into a message, with its verdict and traits."""

from __future__ import annotations

import logging
from collections.abc import Callable

from edgegait.errors import EdgegaitError
from edgegait.events import Trait, Visit
from edgegait.recognition.decision import Cue, Verdict, belief
from edgegait.recognition.matcher import GaitProbe
from edgegait.recognition.recogniser import Recogniser
from edgegait.recognition.wardrobe import learn_outfit
from edgegait.tracking.visits import OpenVisit
from edgegait.traits.physique import physique
from edgegait.traits.scoped import ScopedTraits
from edgegait.traits.tones import tones
from edgegait.vision.camera import Pinhole
from edgegait.vision.fingerprint import UNKNOWN

_log = logging.getLogger(__name__)


class Reporter:
    def __init__(self, recogniser: Recogniser, *, learns: bool) -> None:
        self.recogniser, self._learns = recogniser, learns
        self._scoped = ScopedTraits(recogniser.roster)

    def report(self, visit: OpenVisit, lap: Callable[[str], None]) -> list[Visit]:
        """The messages that the visit's new evidence calls for."""
        gait, is_after_gap, reported = self.recogniser.gait, visit.resumes_after_gap, [visit]
        if gait and (features := list(map(gait.describe, visit.take_cycles()))):
            if is_after_gap and gait.are_two_people(
                GaitProbe(visit.features, UNKNOWN), GaitProbe(features, UNKNOWN)
            ):
                reported.insert(0, visit.split())
            visit.features.extend(features)
        lap("gait network")
        return [message for each in reported if (message := self._message(each))]

    def _message(self, visit: OpenVisit) -> Visit | None:
        recogniser, tracklet = self.recogniser, visit.tracklet
        final, face = visit.has_ended, visit.face.embedding if visit.face else None
        if not (final if visit.decided else visit.is_person):
            return None
        probe = GaitProbe(visit.features, tracklet.scene) if tracklet and visit.features else None
        cues = recogniser.weigh(probe, face)
        if cues or probe or (face and not tracklet):
            is_last = final or bool(tracklet and tracklet.is_settled)
            verdict = recogniser.verdict(
                cues, final=is_last, spoilt=tracklet.doubt if tracklet else None
            )
        else:
            verdict = Verdict("undetermined", reason=visit.obstacle)
        if not final and not self._is_news(visit, verdict, cues):
            return None
        visit.decided = True
        if tracklet and not final:
            # A walk that a face named may be learnt, and so needs all its frames.
            tracklet.is_named = bool(verdict.person) and not face
        if final and probe and self._learns:
            self._learn(visit, verdict, cues, probe)
        first_ms, last_ms = visit.span_ms
        return Visit(
            id=visit.id,
            device=recogniser.settings.device,
            phase="ended" if final else "decided",
            status=verdict.status,
            person=verdict.person,
            confidence=round(verdict.confidence, 3),
            evidence=[cue.kind for cue in cues] or ["gait"] * bool(probe),
            reason=verdict.reason,
            likeliest=verdict.likeliest,
            direction=visit.direction,
            start_s=first_ms / 1000,
            end_s=last_ms / 1000,
            traits=self._traits(visit, verdict.person if final else None),
        )

    def _is_news(self, visit: OpenVisit, verdict: Verdict, cues: list[Cue]) -> bool:
        """`stranger` sounds an alarm, so it waits while a face or more steps may overturn it."""
        if verdict.status != "stranger":
            return verdict.status == "known"
        faces = [cue for cue in cues if cue.kind == "face"]
        is_ruled_out = self.recogniser.verdict(faces, final=False).status == "stranger"
        return is_ruled_out or bool(visit.tracklet and visit.tracklet.is_settled)

    def _learn(self, visit: OpenVisit, verdict: Verdict, cues: list[Cue], probe: GaitProbe) -> None:
        """Only a lone, clean and unbroken walk is surely one person's."""
        recogniser, tracklet = self.recogniser, visit.tracklet
        if (
            not (recogniser.gait and tracklet and tracklet.was_alone)
            or tracklet.doubt
            or visit.is_crowd
            or tracklet.track.gap_ms >= 0
        ):
            return
        if not verdict.person:
            if cues:  # With nobody enrolled, the walker may be the one who is about to be.
                recogniser.gait.note_passer_by(
                    probe, belief(cues, recogniser.roster.count()).stranger
                )
            return
        try:
            if all(cue.doubt != "outline unclear" for cue in cues):
                learn_outfit(recogniser, verdict.person, cues, probe, tracklet.walk())
        except EdgegaitError as error:  # A full card must not lose the visit.
            _log.warning("%s", error)

    def _traits(self, visit: OpenVisit, person: str | None) -> dict[str, Trait]:
        """Those that need consent wait for the end, which may yet withdraw the name."""
        tracklet, gait, walk = visit.tracklet, self.recogniser.gait, None
        traits = gait.traits(visit.features) if gait else {}
        if tracklet and tracklet.periods:
            walk = tracklet.walk()
            camera = Pinhole.calibrated(self.recogniser.settings, tracklet.view)
            traits = physique(walk, tracklet.cycle_s, camera) | traits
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
