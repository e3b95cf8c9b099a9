"""Frames in, visits out. There is no thread, socket or wall clock in here."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from concurrent.futures import Executor
from pathlib import Path

from edgegait.compute.arrays import Image
from edgegait.compute.executors import INLINE
from edgegait.compute.stopwatch import untimed
from edgegait.config import Settings, data_folder
from edgegait.errors import InputError
from edgegait.events import Visit
from edgegait.face.models import NO_MODELS, FaceModels
from edgegait.face.scheduler import FaceScheduler
from edgegait.face.tracker import FaceTrack
from edgegait.matchers import open_recogniser
from edgegait.recognition.recogniser import Recogniser
from edgegait.recognition.reporter import Reporter
from edgegait.tracking.pacer import Pacer
from edgegait.tracking.scene import Scene
from edgegait.tracking.tracklet import Progress, Tracklet
from edgegait.tracking.visits import OpenVisit, OpenVisits
from edgegait.vision.frames import check_frame, milliseconds, working_frame
from edgegait.vision.person import PersonTest
from edgegait.vision.refiner import Refiner


class Pipeline:
    """Without a recogniser it only tracks people and faces, and hands visits to its listeners.

    Slow work goes to `executor`, which needs two threads. Without one it is done at once.
    """

    def __init__(
        self,
        settings: Settings,
        recogniser: Recogniser | None = None,
        executor: Executor = INLINE,
        *,
        learns: bool = True,
        face_models: FaceModels | None = None,
    ) -> None:
        self.settings, self.open_visits = settings, OpenVisits()
        self.scene: Scene | None = None
        self.pacer = Pacer(settings.max_fps)
        self.listeners: list[Callable[[OpenVisit], None]] = []  # called as each visit ends
        self.lap = untimed  # called at the end of each stage
        self._networks = Refiner(), PersonTest()
        self._reporter = recogniser and Reporter(recogniser, learns=learns)
        face_models = recogniser.face_models if recogniser else face_models
        self._faces = face_models and FaceScheduler(face_models, executor)

    @classmethod
    def open(cls, data_dir: str | os.PathLike[str] | None = None) -> Pipeline:
        """Open a pipeline with that folder's settings and roster."""
        folder = data_folder(data_dir)
        return cls.at(folder, Settings.load(folder))

    @classmethod
    def at(
        cls, folder: Path, settings: Settings, executor: Executor = INLINE, *, learns: bool = True
    ) -> Pipeline:
        return cls(settings, open_recogniser(folder, settings, executor), executor, learns=learns)

    def process(self, frame: Image, seconds: float, detail: Image | None = None) -> list[Visit]:
        """Take a BGR or grey uint8 frame and its time. Neither array is kept or changed.

        `detail` is the same frame at full size, for faces.
        """
        check_frame(frame)
        detail, ms, lap = (
            frame if detail is None else check_frame(detail),
            milliseconds(seconds),
            self.lap,
        )
        visits = [] if self.pacer.advance(frame.shape[:2], ms) else self.finish()
        if not self.pacer.is_due(self.tracklets):
            return visits

        frame = working_frame(frame, self.settings.working_height)
        scene = self.scene = self.scene or Scene(*self._networks, self.settings, frame, ms)
        if scene.repeats.is_repeat(frame, ms):
            return visits
        self.pacer.take()
        background, tracker = scene.background, scene.tracker
        cleared = scene.water.cleared(frame) if scene.water else frame
        changes = background.changes(cleared)
        lap("background")

        expected, walkers = tracker.expected(ms), tracker.plain_walkers()
        scene.bodies = scene.detector.detect(cleared, changes, expected, walkers)
        scene.repeats.remember(frame, ms, scene.bodies[0].box if scene.bodies else None)
        lap("masks")

        ended = tracker.update(scene.bodies, ms)
        lap("tracks")

        background.update(ms, tracker.protected(ms))
        lap("background")

        progress = scene.end_tracklets(ended) + scene.extend_tracklets(ms)
        lap("cycles")

        faces = []
        if self._faces:
            owners = self.open_visits.bodies(self.tracklets)
            faces = self._faces.search(detail, ms, background, scene.bodies, owners)
            lap("faces")

        return visits + self._report(progress, faces) if progress or faces else visits

    def finish(self) -> list[Visit]:
        """End the visits under way. The next frame may come from another source."""
        scene, self.scene = self.scene, None
        self.pacer.restart()
        progress = scene.end_tracklets(list(scene.tracklets)) if scene else []
        return self._report(progress, self._faces.finish() if self._faces else [])

    def identify_photo(self, picture: Image) -> list[Visit]:
        """Give one ended visit for each face in a BGR picture."""
        if not (models := self.recogniser.face_models):
            raise InputError(NO_MODELS)
        found = models.embeddings_in(picture)
        tracks = (FaceTrack.of_photo(picture, face, embedding) for face, embedding in found)
        return self._messages([OpenVisit(face=track) for track in tracks])

    def place(self, settings: Settings) -> list[Visit]:
        """Take a new calibration, door or zone, which ends the visits under way."""
        visits = self.finish()
        self.settings = self.recogniser.settings = settings
        return visits

    @property
    def recogniser(self) -> Recogniser:
        assert self._reporter, "this pipeline only tracks"
        return self._reporter.recogniser

    @property
    def tracklets(self) -> Collection[Tracklet]:
        return self.scene.tracklets.values() if self.scene else ()

    @property
    def uses_faces(self) -> bool:
        return bool(self._faces)

    @property
    def is_tracking(self) -> bool:
        """Whether anything is being followed, so that the next frames are needed."""
        return bool(self.tracklets or self.open_visits.by_face)

    @property
    def longest_gap_ms(self) -> float:
        """The longest gap between analysed frames that the scene allows now."""
        return self.pacer.longest_gap_ms(self.tracklets)

    @property
    def wants_face(self) -> bool:
        """Whether a full-size frame would be searched for faces now."""
        return self.uses_faces and self.occupied

    @property
    def occupied(self) -> bool:
        return bool(self.open_visits.by_face) or any(t.track.is_person for t in self.tracklets)

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Save what was learnt about the site, and close the roster."""
        if self._reporter:
            self.recogniser.close()

    def _report(self, progress: list[Progress], faces: list[FaceTrack]) -> list[Visit]:
        changed = self.open_visits.update(progress, faces)
        for visit in changed:
            for listener in self.listeners if visit.has_ended and visit.is_person else ():
                listener(visit)
        return self._messages(changed)

    def _messages(self, changed: list[OpenVisit]) -> list[Visit]:
        if not self._reporter:
            return []
        messages = [
            message for visit in changed for message in self._reporter.report(visit, self.lap)
        ]
        self.lap("decision and traits")
        return messages
