"""The state that belongs to one unbroken stream of frames."""

from __future__ import annotations

from dataclasses import replace

from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.gait.cycles import Cycle
from edgegait.tracking.reflections import reflections
from edgegait.tracking.repeats import Repeats
from edgegait.tracking.track import Track
from edgegait.tracking.tracker import Tracker
from edgegait.tracking.tracklet import Progress, Tracklet
from edgegait.vision.background import Background
from edgegait.vision.boxes import Box
from edgegait.vision.detector import BodyDetector, Detection
from edgegait.vision.fingerprint import UNKNOWN, fingerprint
from edgegait.vision.person import PersonTest
from edgegait.vision.refiner import Refiner
from edgegait.vision.subtractors import Subtractor
from edgegait.vision.water import TOLERANCE, Water
from edgegait.vision.zones import Zones


class Scene:
    """It starts from the stream's first working frame. `Pipeline.process` drives its parts."""

    def __init__(
        self, refiner: Refiner, person_test: PersonTest, settings: Settings, frame: Image, ms: int
    ) -> None:
        self.view = Box(0, 0, frame.shape[1], len(frame))
        self.water = Water() if settings.environment == "underwater" else None
        if self.water:
            self.background = Background(self.water.cleared(frame), ms, TOLERANCE)
        else:
            self.background = Background(frame, ms)
        outliner = refiner if settings.segmenter == "refined" else Subtractor(settings.segmenter)
        self.detector = BodyDetector(
            outliner, person_test, Zones(settings, self.view), self.background
        )
        self.tracker = Tracker(self.view)
        self.repeats = Repeats()
        self.bodies: list[Detection] = []  # in the last frame that was analysed
        self.tracklets: dict[Track, Tracklet] = {}
        self._settings = settings

    def extend_tracklets(self, ms: int) -> list[Progress]:
        """Give each track's mask to its tracklet, and return those that have news."""
        tracks, progress = self.tracker.tracks, []
        for track in reflections(tracks, self.background) if len(tracks) > 1 else ():
            track.mirrored_ms += ms - track.path[-2][0]
        people = sum(track.is_person and track.last_ms == ms for track in tracks)
        is_swept = self.background.is_swept([track.box for track in tracks if track.is_person])
        for track in tracks:
            if track not in self.tracklets:
                self.tracklets[track] = Tracklet(track, self.view, self._settings)
            tracklet = self.tracklets[track]
            has_company = track.last_ms == ms and people > track.is_person
            cycles = tracklet.observe(ms, others_in_view=has_company, swept_by_light=is_swept)
            if cycles or tracklet.settles(ms):
                progress.append(self._progress(tracklet, cycles, ended=False))
        return progress

    def end_tracklets(self, tracks: list[Track]) -> list[Progress]:
        tracklets = map(self.tracklets.pop, tracks)
        return [self._progress(tracklet, tracklet.finish(), ended=True) for tracklet in tracklets]

    def _progress(self, tracklet: Tracklet, cycles: list[Cycle], *, ended: bool) -> Progress:
        if cycles and tracklet.scene is UNKNOWN:
            tracklet.scene = fingerprint(self.background.image)
        return Progress(tracklet, cycles, ended)

    def bodies_at(self, ms: int) -> list[Detection]:
        """The last detections, moved with their tracks to a frame that was not analysed."""
        moved = {id(track.seen): track.predict(ms) for track in self.tracklets}
        return [replace(body, box=moved.get(id(body), body.box)) for body in self.bodies]
