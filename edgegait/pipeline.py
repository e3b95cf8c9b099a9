"""Frames in, visits out. There is no thread, socket or wall clock in here."""

from __future__ import annotations

import logging
import os
import uuid
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path
from statistics import median

from edgegait.arrays import Image
from edgegait.config import Settings, data_folder
from edgegait.enrolment import new_walk
from edgegait.errors import EdgegaitError, InputError
from edgegait.events import Trait, Visit
from edgegait.executors import INLINE
from edgegait.face.heads import Body, Head
from edgegait.face.lookout import Lookout
from edgegait.face.photos import NO_MODELS
from edgegait.matchers.decision import Evidence, Verdict
from edgegait.matchers.fusion import teaches
from edgegait.matchers.panel import Panel
from edgegait.roster.store import Roster
from edgegait.traits.physique import physique
from edgegait.traits.scoped import ScopedTraits
from edgegait.traits.tones import tones
from edgegait.vision.camera import Pinhole
from edgegait.vision.frames import check_frame
from edgegait.visits.cases import Case, Cases
from edgegait.visits.observer import Observer, Progress
from edgegait.visits.passage import Passage

_log = logging.getLogger(__name__)


class Pipeline:
    """Slow work goes to `executor`, which needs two threads. Without one it is done at once."""

    def __init__(self, folder: Path, settings: Settings, executor: Executor = INLINE) -> None:
        self.settings, self.observer, self.cases = settings, Observer(settings), Cases()
        self.listeners: list[Callable[[Passage], None]] = []  # given each person's, as it ends
        self.panel, self._folder = Panel(folder, settings, executor), folder
        self._lookout = self.panel.face_models and Lookout(self.panel.face_models, executor)
        self._scoped = ScopedTraits(self.panel.roster)

    @classmethod
    def open(cls, data_dir: str | os.PathLike[str] | None = None) -> Pipeline:
        """With that folder's settings and roster."""
        folder = data_folder(data_dir)
        return cls(folder, Settings.load(folder))

    def process(self, frame: Image, seconds: float, detail: Image | None = None) -> list[Visit]:
        """Take a BGR or grey uint8 frame and its time. Neither array is kept or changed.

        `detail` is the same frame at full size, for faces.
        """
        if detail is not None:
            check_frame(detail)
        observer, watcher = self.observer, self.observer.watcher
        news, heads = observer.process(frame, seconds), []
        if self._lookout and observer.watcher and observer.has_looked:
            heads = (
                self._lookout.finish() if observer.watcher is not watcher else []
            )  # a new stream
            picture, ms = frame if detail is None else detail, round(seconds * 1000)
            heads += self._lookout.look(picture, ms, observer.watcher, self._bodies())
        return self._visits(news, heads) if news or heads else []

    def finish(self) -> list[Visit]:
        """End the visits under way. The next frame may come from another source."""
        return self._visits(self.observer.finish(), self._lookout.finish() if self._lookout else [])

    def identify_photo(self, picture: Image) -> list[Visit]:
        """One ended visit for each face in a BGR picture."""
        if not (models := self.panel.face_models):
            raise InputError(NO_MODELS)
        heads = [
            Head(
                0,
                face.box,
                face.box,
                0,
                0,
                print=found,
                portrait=face.portrait(picture),
                ended=True,
            )
            for face, found in models.prints_in(picture)
        ]
        return [v for head in heads if (v := self._judge(Case(uuid.uuid4().hex, head=head)))]

    def place(self, settings: Settings) -> list[Visit]:
        """Take a new calibration, door or zone, which ends the visits under way."""
        visits = self.finish()
        self.settings, self.observer = settings, Observer(settings)
        return visits

    @property
    def occupied(self) -> bool:
        return bool(self.cases.by_head) or any(track.is_person for track in self.observer.passages)

    def close(self) -> None:
        self.panel.close()

    def _bodies(self) -> list[Body]:
        return [
            Body(
                self.cases.of_body(passage).id,
                track.box,
                not track.hidden,
                bool(track.seen and track.seen.alone),
            )
            for track, passage in self.observer.passages.items()
            if track.seen or track.hidden
        ]

    def _visits(self, news: list[Progress], heads: list[Head]) -> list[Visit]:
        for progress in news:
            if progress.ended and progress.passage.track.is_person:
                for listener in self.listeners:
                    listener(progress.passage)
        return [visit for case in self.cases.update(news, heads) if (visit := self._judge(case))]

    def _judge(self, case: Case) -> Visit | None:
        case.features.extend(self.panel.features(case.take_cycles()))
        final, face = case.has_ended, case.head.print if case.head else None
        if not (final if case.decided else case.is_person):
            return None
        cues = self.panel.weigh(case.features, face, final=final)
        if cues or case.features or (face and not case.passage):
            verdict = self.panel.verdict(cues, final=final)
        else:
            verdict = Verdict("undetermined", reason=case.obstacle)
        is_unmatched = verdict.status == "stranger" or verdict.reason == "too close to call"
        doubt = case.passage.doubt if case.passage and cues and not face else None
        if doubt == "changing light" or (doubt and is_unmatched):  # light can fake a likeness too
            verdict = Verdict("undetermined", reason=doubt)
        if verdict.status == "undetermined" and not final:
            return None
        case.decided = True
        if final and verdict.person:
            self._learn_clothes(case, verdict.person, cues)
        first_ms, last_ms = case.span_ms
        return Visit(
            id=case.id,
            device=self.settings.device,
            phase="ended" if final else "decided",
            status=verdict.status,
            person=verdict.person,
            confidence=round(verdict.confidence, 3),
            evidence=[cue.kind for cue in cues] or ["gait"] * bool(case.features),
            reason=verdict.reason,
            direction=case.direction,
            start_s=first_ms / 1000,
            end_s=last_ms / 1000,
            traits=self._traits(case, verdict.person if final else None),
        )

    def _traits(self, case: Case, person: str | None) -> dict[str, Trait]:
        """Scoped ones wait for the end, which may yet withdraw the name."""
        passage, gait, walk = case.passage, self.panel.gait, None
        traits = gait.traits(case.features) if gait else {}
        if passage and passage.periods:
            walk, camera = passage.walk(), Pinhole.calibrated(self.settings, passage.view)
            traits = physique(walk, median(passage.periods) / 1000, camera) | traits
            if "carrying" in traits and traits["carrying"].label != "nothing":
                traits.pop("build", None)
        return traits | (self._scoped.of(person, walk, lambda: self._tones(case)) if person else {})

    def _tones(self, case: Case) -> dict[str, Trait]:
        portrait, models = case.head.portrait if case.head else None, self.panel.face_models
        if portrait is None or not models or not (face := models.detector.in_portrait(portrait)):
            return {}
        return tones(portrait, face)

    def _learn_clothes(self, case: Case, person: str, cues: list[Evidence]) -> None:
        """Only the walk of someone who came alone is surely that face's."""
        days, passage = self.settings.learn_clothes_days, case.passage
        is_lone_walk = passage and passage.was_alone and case.features and not case.is_crowd
        if teaches(cues, person) and days and passage and is_lone_walk:
            walk = passage.walk()
            try:
                with closing(Roster(self._folder)) as roster:
                    roster.learn(
                        person, new_walk(walk, walk.cycles(), "learnt", self.settings), days
                    )
            except EdgegaitError as error:  # a full card must not lose the visit
                _log.warning("%s", error)
