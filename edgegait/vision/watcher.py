"""The vision stage as one step: a frame in, tracks out."""

from __future__ import annotations

from edgegait.arrays import Image
from edgegait.config import Settings
from edgegait.vision.background import Background
from edgegait.vision.boxes import Box
from edgegait.vision.refiner import Refiner
from edgegait.vision.segmenter import Detection, Segmenter
from edgegait.vision.shapes import Shapes
from edgegait.vision.subtractors import Subtractor
from edgegait.vision.tracker import Track, Tracker
from edgegait.vision.water import TOLERANCE, Water
from edgegait.vision.zones import Zones

_SHAPE_LOOKS = 4  # a lone walker's shape is tested at one look in so many


class Watcher:
    """Watches one unbroken stream of working frames, all of one size."""

    def __init__(
        self, refiner: Refiner, shapes: Shapes, settings: Settings, frame: Image, ms: int
    ) -> None:
        self.view = Box(0, 0, frame.shape[1], len(frame))
        self.bodies: list[Detection] = []
        self._water = Water() if settings.environment == "underwater" else None
        if self._water:
            self.background = Background(self._water.cleared(frame), ms, TOLERANCE)
        else:
            self.background = Background(frame, ms)
        outliner = refiner if settings.segmenter == "refined" else Subtractor(settings.segmenter)
        self._segmenter = Segmenter(outliner, shapes, Zones(settings, self.view), self.background)
        self._tracker = Tracker(self.view)
        self._looks = 0

    @property
    def tracks(self) -> list[Track]:
        return self._tracker.tracks

    def look(self, frame: Image, ms: int) -> list[Track]:
        """Update the tracks, and return those that have ended."""
        frame = self._water.cleared(frame) if self._water else frame
        expected = [track.predict(ms) for track in self.tracks if track.upright_ms]
        self._looks += 1
        trusted = (t for t in self.tracks if self._looks % _SHAPE_LOOKS and t.is_plain_walker)
        self.bodies = self._segmenter.find(
            frame, expected, [t.box for t in trusted if t.seen and t.seen.alone]
        )
        ended = self._tracker.update(self.bodies, ms)
        boxes = (track.box for track in self.tracks if track.is_lively(ms))
        self.background.learn(ms, [box.grown(box.height // 8, box.height // 16) for box in boxes])
        return ended
