"""Reads a source into the ring buffer, on a thread of its own."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Iterator
from typing import Protocol

import cv2

from edgegait.capture.ring import FrameRing
from edgegait.capture.sources import Source
from edgegait.compute.arrays import Image, halved
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.vision.frames import check_frame, working_frame

_log = logging.getLogger(__name__)
_REOPEN_S = 2.0
_QUIET_S = 1.0
_SILENT_S, _STUCK_S = 4, 30
_NEWS_S = 60  # for how long a change of size is reported
_FULL_SIZE_SLOTS = 4
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Viewer(Protocol):
    """What the reader of a feed needs from it at the moment."""

    @property
    def uses_faces(self) -> bool: ...

    @property
    def is_tracking(self) -> bool: ...

    @property
    def wants_face(self) -> bool: ...


class Feed:
    """Frames come at the working size or, with `full_size`, as large as the ring allows.

    With `loop`, a failed camera is opened again, and a file plays for ever at its own pace.
    """

    def __init__(
        self,
        source: Source,
        settings: Settings,
        *,
        loop: bool = False,
        viewer: Viewer | None = None,
    ) -> None:
        full_size = bool(viewer and viewer.uses_faces)
        self.ring = FrameRing(settings.buffer_mb << 20, live=source.live)
        self._source, self._settings, self._loop, self._full_size = (
            source,
            settings,
            loop,
            full_size,
        )
        self._stopped = threading.Event()
        self._failure: Exception | None = None
        self._fault: str | None = None
        self._heard_at = time.monotonic()  # of a frame, or of a failure to get one
        self._size: tuple[int, ...] = ()
        self._resized_at = -math.inf

    @property
    def dropped(self) -> int:
        return self.ring.dropped

    @property
    def problem(self) -> str | None:
        now, name = time.monotonic(), self._source.name
        if self._fault or not self._source.live:
            return self._fault
        if now - self._heard_at > _SILENT_S:
            return f"{name}: the camera gives no frames"
        if now - self._resized_at < _NEWS_S:
            return f"{name}: the picture's size changed to {self._size[1]}x{self._size[0]}"
        return None

    @property
    def is_stuck(self) -> bool:
        """A driver has not returned for so long that only a restart can help."""
        return self._source.live and time.monotonic() - self._heard_at > _STUCK_S

    def __iter__(self) -> Iterator[tuple[Image, float] | None]:
        """Frames, each valid until the next; and None for each second without one."""
        thread = threading.Thread(target=self._read, name="capture", daemon=True)
        self._heard_at = time.monotonic()
        thread.start()
        try:
            while not self.ring.exhausted and not self._stopped.is_set():
                if (taken := self.ring.get(_QUIET_S)) or not self.ring.exhausted:
                    yield taken
        finally:
            self.stop()
            self.ring.close()
            thread.join(_QUIET_S)
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        self._stopped.set()

    def _read(self) -> None:
        try:
            self._play()
            while self._loop and not self._stopped.is_set():
                self._play()
        except Exception as error:  # the reader's thread raises it
            self._failure = error
        finally:
            self.ring.close()

    def _play(self) -> None:
        origin = None
        try:
            for frame, seconds in self._source.frames(full_size=self._full_size):
                if self._loop and not self._source.live:
                    origin = origin or time.monotonic() - seconds
                    self._stopped.wait(max(origin + seconds - time.monotonic(), 0.001))
                if self._stopped.is_set():
                    return
                self.ring.put(self._prepared(frame), seconds)
                self._fault, self._heard_at = None, time.monotonic()
        except InputError as error:
            if not (self._loop and self._source.live):
                raise
            if self._fault != str(error):
                _log.warning("%s; trying again", error)
            self._fault, self._heard_at = str(error), time.monotonic()
            self._stopped.wait(_REOPEN_S)

    def _prepared(self, frame: Image) -> Image:
        check_frame(frame)
        if self._size not in ((), frame.shape[:2]):
            self._resized_at = time.monotonic()
        self._size, settings = frame.shape[:2], self._settings
        if settings.rotation:
            frame = cv2.rotate(frame, _TURNS[settings.rotation])
        if not self._full_size:
            frame = working_frame(frame, settings.working_height)
        while self._full_size and _FULL_SIZE_SLOTS * frame.size > settings.buffer_mb << 20:
            frame = halved(frame)
        return cv2.flip(frame, 1) if settings.mirror else frame
