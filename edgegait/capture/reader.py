"""Reads a camera into a ring buffer on a thread of its own, and knows how the camera is doing."""

from __future__ import annotations

import logging
import math
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from edgegait.capture.packets import Packet, PacketRing
from edgegait.capture.ring import FrameRing, Taken
from edgegait.capture.sources import Source, Video
from edgegait.errors import InputError

QUIET_S = 1.0
_REOPEN_S = 2.0
_SILENT_S, _STUCK_S = 4, 30
_BATCH_S = 0.7
_SOCKET_BYTES = 48 << 10  # well within Linux's usual receive buffer
_DRIFT_S = 0.0002  # by which a camera's clock may fall behind ours in a frame
_log = logging.getLogger(__name__)
Item = TypeVar("Item", Packet, Taken)


class Reader(ABC, Generic[Item]):
    """With `loop`, a failed camera is opened again, and a file plays for ever at its own pace."""

    ring: PacketRing | FrameRing

    def __init__(self, source: Source, items: Callable[[], Iterator[Item]], loop: bool) -> None:
        self.failure: Exception | None = None
        self.delay_s = math.inf  # the least by which an item's arrival follows its own time
        self._source, self._loop = source, loop
        self._items: Callable[[], Iterator[Item]] = items
        self._thread = threading.Thread(target=self._read, name="capture", daemon=True)
        self._stopped = threading.Event()
        self._fault: str | None = None
        self._heard_at = time.monotonic()  # of an item, or of a failure to get one
        self._arrivals: deque[float] = deque(maxlen=250)

    def start(self) -> None:
        self._heard_at = time.monotonic()
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self.ring.close()
        self._thread.join(QUIET_S)

    @property
    def fps(self) -> float:
        count = len(self._arrivals)
        return (count - 1) / (time.monotonic() - self._arrivals[0]) if count > 1 else 0

    @property
    def problem(self) -> str | None:
        is_silent = self._source.live and time.monotonic() - self._heard_at > _SILENT_S
        silence = f"{self._source.name}: the camera gives no frames" if is_silent else None
        return self._fault or silence

    @property
    def is_stuck(self) -> bool:
        return self._source.live and time.monotonic() - self._heard_at > _STUCK_S

    @abstractmethod
    def _put(self, item: Item, now: float) -> None: ...

    def _read(self) -> None:
        try:
            self._play()
            while self._loop and not self._stopped.is_set():
                self._play()
        except Exception as error:  # the feed's thread raises it
            self.failure = error
        finally:
            self.ring.close()

    def _play(self) -> None:
        delay_s, is_live = math.inf, self._source.live
        try:
            for item in self._items():
                seconds, now = item[1], time.monotonic()
                if is_live or delay_s == math.inf:
                    self.delay_s = delay_s = min(delay_s + _DRIFT_S, now - seconds)
                elif (early_s := seconds + delay_s - now) > 0:
                    self._stopped.wait(early_s)
                    now += early_s
                if self._stopped.is_set():
                    return
                self._fault, self._heard_at = None, now
                self._arrivals.append(now)
                self._put(item, now)
            self._stopped.wait(1 / self._source.fps)  # for as long as a file's last frame lasts
        except InputError as error:
            if not (self._loop and is_live):
                raise
            if self._fault != str(error):
                _log.warning("%s; trying again", error)
            self._fault, self._heard_at = str(error), time.monotonic()
            self._stopped.wait(_REOPEN_S)


class FrameReader(Reader[Taken]):
    ring: FrameRing

    def __init__(
        self, source: Source, frames: Callable[[], Iterator[Taken]], size_bytes: int, loop: bool
    ) -> None:
        super().__init__(source, frames, loop)
        self.ring = FrameRing(size_bytes, live=source.live)

    def _put(self, item: Taken, now: float) -> None:
        self.ring.put(*item)


class PacketReader(Reader[Packet]):
    """Waking a thread costs more than reading a packet, so an idle stream is read in batches.

    Between them, packets wait in the socket: never a key frame, and never more than it can hold.
    """

    ring: PacketRing

    def __init__(self, source: Video, size_bytes: int, loop: bool) -> None:
        super().__init__(source, source.packets, loop)
        self.ring = PacketRing(size_bytes)
        self.is_idle = False
        self._woke_at = self._key_s = self._key_interval_s = self._usual_size = 0.0

    def _put(self, item: Packet, now: float) -> None:
        self.ring.put(item, now)
        _, seconds, is_key, size, stream = item
        if is_key:
            self._key_s, self._key_interval_s = seconds, seconds - self._key_s
        else:
            self._usual_size += (size - self._usual_size) / 16
        if not self.is_idle or (is_key and not stream.is_intra_only):
            self.ring.wake()
            return
        is_newest = (now - seconds - self.delay_s) * stream.fps < 1
        if now - self._woke_at > _BATCH_S * (0.9 if is_newest else 1.5):
            self.ring.wake()
            self._woke_at = now
        if is_newest and stream.has_clock:
            until_key_s = self._key_s + self._key_interval_s - seconds
            until_full_s = _SOCKET_BYTES / (self._usual_size * stream.fps + 1)
            time.sleep(max(min(_BATCH_S, until_key_s + 0.5 / stream.fps, until_full_s), 0))
