"""The page's window on a running pipeline."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

import cv2

from edgegait.compute.arrays import Image
from edgegait.errors import EdgegaitError, InputError
from edgegait.events import Visit
from edgegait.pipeline import Pipeline
from edgegait.tracking.visits import OpenVisit
from edgegait.web.annotation import Annotator
from edgegait.web.gathering import Gathering

_WATCHED_S, _PICTURE_S = 5, 2
_DARK = 40  # a picture's mean level


class Viewfinder:
    """The door's thread holds `lock` while it uses the pipeline, and never waits for a browser."""

    def __init__(
        self,
        pipeline: Pipeline,
        lock: AbstractContextManager[object],
        deliver: Callable[[list[Visit]], None],
    ) -> None:
        self.pipeline, self._lock, self._deliver = pipeline, lock, deliver
        self.gathering: Gathering | None = None
        self._earlier: set[OpenVisit] = set()
        self._annotator = Annotator(pipeline, has_caption=False)
        self._drawn, self._is_wanted = threading.Condition(), False
        self._picture: Image | None = None
        self._asked_at, self._level = -math.inf, 255.0
        pipeline.listeners.append(self._keep)

    @property
    def is_watched(self) -> bool:
        return time.monotonic() - self._asked_at < _WATCHED_S

    def see(self, frame: Image) -> None:
        """For the door's thread, while the ring still lends this frame."""
        if self.gathering and self.pipeline.occupied:
            self.gathering.seen_at = time.monotonic()
        if self.gathering and self.gathering.is_over:
            self.gathering = None
        if self._is_wanted:
            picture, self._level = self._annotator.drawn(frame), cv2.mean(frame)[1]
            with self._drawn:
                self._picture, self._is_wanted = picture, False
                self._drawn.notify_all()

    def note(self, visits: list[Visit]) -> None:
        self._annotator.note(visits)

    def jpeg(self) -> bytes:
        """Of the next frame."""
        with self._drawn:
            self._asked_at, self._is_wanted = time.monotonic(), True
            picture = self._picture if self._drawn.wait(_PICTURE_S) else None
        if picture is None:
            raise EdgegaitError("there is no picture")
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()

    def hint(self) -> str:
        """The likeliest reason why nobody is seen."""
        settings = self.pipeline.settings
        if self._level < _DARK:
            return "Nobody is seen. The picture is very dark: add light, or infrared."
        if settings.zone or settings.ignore:
            return "Nobody is seen. Feet count only in the zone, and outside the ignored areas."
        return "Nobody is seen. Walk through the picture from far to near, and then leave it."

    def begin(self, task: str, browser: str, name: str | None) -> None:
        with self._lock:
            self.gathering = Gathering(task, browser, name)
            # Whoever is in view now set out before the button was pressed.
            self._earlier = set(self.pipeline.open_visits.by_body.values())

    def cancel(self, browser: str | None = None) -> None:
        """Given a `browser`, only if the walks are its own."""
        if (gathering := self.gathering) and browser in (None, gathering.browser):
            self.gathering = None

    def discard(self, visit: str) -> None:
        with self._lock:
            if self.gathering:
                self.gathering.walks = [w for w in self.gathering.walks if w[0].id != visit]

    def gathered(self, task: str, browser: str, name: str | None = None) -> list[OpenVisit]:
        """Walks serve only the task, the browser and the name that they were gathered for."""
        found = self.gathering
        if not found or (found.task, found.browser, found.name) != (task, browser, name):
            raise InputError("no walks were gathered for this; press Start first")
        return [visit for visit, *_ in found.walks]

    def place(self, changes: Mapping[str, object]) -> None:
        with self._lock:
            self._deliver(self.pipeline.place(self.pipeline.settings.changed(changes)))

    def _keep(self, visit: OpenVisit) -> None:
        if (gathering := self.gathering) and not (gathering.name and visit in self._earlier):
            gathering.add(visit, self.pipeline.settings)
