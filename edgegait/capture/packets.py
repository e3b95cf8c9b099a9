"""Compressed frames, and the ring buffer in which they wait until something needs them."""

from __future__ import annotations

import threading
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import av

    from edgegait.capture.decoder import VideoStream

_LONGEST_WAIT_S = 5


class Packet(NamedTuple):
    """The last packet of a stream has no data."""

    data: av.Packet[Any] | None
    seconds: float  # when its frame is shown
    is_key: bool
    size: int
    stream: VideoStream


class PacketRing:
    """One writer and one reader share a queue, under one lock. The writer never waits.

    When the packets grow too large or too old, the oldest is dropped, and with it all that depend
    on it, so that what is left starts at a key frame.
    """

    def __init__(self, size_bytes: int) -> None:
        self.dropped = 0
        self._room = size_bytes
        self._waiting: deque[tuple[Packet, float]] = deque()
        self._needs_key = self._closed = False
        self._changed = threading.Condition(threading.Lock())

    def put(self, packet: Packet, now: float) -> None:
        """The reader learns of it at the next `wake`, so that an idle one can take many at once."""
        with self._changed:
            waiting = self._waiting
            waiting.append((packet, now))
            self._room -= packet.size
            while waiting:
                oldest, arrived = waiting[0]
                is_orphan = self._needs_key and not oldest.is_key
                self._needs_key = is_orphan or self._room < 0 or now - arrived > _LONGEST_WAIT_S
                if not self._needs_key:
                    break
                self._room += waiting.popleft()[0].size
                self.dropped += 1

    def wake(self) -> None:
        with self._changed:
            self._changed.notify()

    def get(self, timeout_s: float) -> Packet | None:
        """The oldest packet; None after the timeout, or once closed and empty."""
        with self._changed:
            if not (self._waiting or self._closed):
                self._changed.wait(timeout_s)
            if not self._waiting:
                return None
            packet = self._waiting.popleft()[0]
            self._room += packet.size
            return packet

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    @property
    def exhausted(self) -> bool:
        return self._closed and not self._waiting
