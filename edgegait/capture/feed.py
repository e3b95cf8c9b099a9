"""Reads a source into the ring buffer, on a thread of its own."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator

from edgegait.arrays import Image
from edgegait.capture.ring import FrameRing
from edgegait.capture.sources import Source
from edgegait.errors import InputError

_log = logging.getLogger(__name__)
_REOPEN_S = 2.0
_QUIET_S = 1.0


class Feed:
    """With `loop`, a failed camera is opened again, and a file plays for ever at its own pace."""

    def __init__(
        self,
        source: Source,
        shrink: Callable[[Image], Image],
        size_bytes: int,
        *,
        loop: bool = False,
    ) -> None:
        self.ring = FrameRing(size_bytes, live=source.live)
        self.problem: str | None = None  # why a camera gives no frames just now
        self._source, self._shrink, self._loop = source, shrink, loop
        self._stopped = threading.Event()
        self._failure: Exception | None = None

    def __iter__(self) -> Iterator[tuple[Image, float] | None]:
        """Frames, each valid until the next; and None for each second without one."""
        thread = threading.Thread(target=self._read, name="capture", daemon=True)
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
            for frame, seconds in self._source.frames():
                if self._loop and not self._source.live:
                    origin = origin or time.monotonic() - seconds
                    self._stopped.wait(max(origin + seconds - time.monotonic(), 0.001))
                if self._stopped.is_set():
                    return
                self.ring.put(self._shrink(frame), seconds)
                self.problem = None
        except InputError as error:
            if not (self._loop and self._source.live):
                raise
            if self.problem != str(error):
                _log.warning("%s; trying again", error)
            self.problem = str(error)
            self._stopped.wait(_REOPEN_S)
