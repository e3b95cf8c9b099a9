"""From frames to passages: the one path that the service, enrolment and evaluation share."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from edgegait.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.gait.cycles import Cycle
from edgegait.vision.frames import check_frame, working_frame
from edgegait.vision.refiner import Refiner
from edgegait.vision.segmenter import Detection
from edgegait.vision.shapes import Shapes
from edgegait.vision.tracker import Track
from edgegait.vision.watcher import Watcher
from edgegait.visits.passage import LONGEST_INTERVAL_MS, Passage

_LONGEST_BREAK_MS = 3000
_IDLE_GAP_MS = 135


@dataclass(frozen=True)
class Progress:
    passage: Passage
    cycles: list[Cycle]  # the new ones
    ended: bool


class Observer:
    def __init__(self, settings: Settings) -> None:
        self.passages: dict[Track, Passage] = {}
        self.watcher: Watcher | None = None
        self.has_looked = False  # at the last frame; some are passed over
        self._settings, self._networks = settings, (Refiner(), Shapes())
        self._size: tuple[int, ...] = ()
        self._last_ms = self._looked_ms = 0

    @property
    def bodies(self) -> list[Detection]:
        """What the last look found, moved on to the last frame."""
        moved = {id(track.seen): track.predict(self._last_ms) for track in self.passages}
        found = self.watcher.bodies if self.watcher else []
        return [replace(body, box=moved.get(id(body), body.box)) for body in found]

    def process(self, frame: Image, seconds: float) -> list[Progress]:
        check_frame(frame)
        if not math.isfinite(seconds):
            raise InputError(f"a frame's time must be a finite number of seconds, not {seconds}")
        ms = round(seconds * 1000)
        interval = ms - self._last_ms
        is_unbroken = frame.shape[:2] == self._size and 0 <= interval <= _LONGEST_BREAK_MS
        news = [] if is_unbroken else self.finish()
        self._size, self._last_ms = frame.shape[:2], ms
        self.has_looked = self._is_due(ms, interval)
        if not self.has_looked:
            return news
        self._looked_ms = ms
        frame = working_frame(frame, self._settings.working_height)
        watcher = self.watcher = self.watcher or Watcher(*self._networks, self._settings, frame, ms)
        news += map(self._end, watcher.look(frame, ms))
        people = sum(track.is_person and track.last_ms == ms for track in watcher.tracks)
        is_swept = watcher.background.is_swept([t.box for t in watcher.tracks if t.is_person])
        for track in watcher.tracks:
            if track not in self.passages:
                self.passages[track] = Passage(track, watcher.view, self._settings.door)
            has_company = track.last_ms == ms and people > track.is_person
            if cycles := self.passages[track].observe(
                ms, others_in_view=has_company, swept_by_light=is_swept
            ):
                news.append(Progress(self.passages[track], cycles, ended=False))
        return news

    def finish(self) -> list[Progress]:
        """End every passage; the next frame starts a new stream."""
        self.watcher = None
        return [self._end(track) for track in list(self.passages)]

    def _is_due(self, ms: int, interval: int) -> bool:
        """Whether waiting for the next frame would leave too long a gap."""
        longest = 1250 / self._settings.max_fps if self.passages else _IDLE_GAP_MS
        if self.passages and not any(passage.needs_frames for passage in self.passages.values()):
            longest = max(longest, LONGEST_INTERVAL_MS)
        return not self.watcher or ms + interval - self._looked_ms > longest

    def _end(self, track: Track) -> Progress:
        passage = self.passages.pop(track)
        return Progress(passage, passage.finish(), ended=True)
