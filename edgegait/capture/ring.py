"""The frames between a source's thread and the pipeline's."""

from __future__ import annotations

import threading
from collections import deque

import numpy as np

from edgegait.compute.arrays import Image
from edgegait.errors import InputError

_FEWEST_SLOTS = 2
_MOST_DETAILS = 3

Taken = tuple[Image, float, Image | None]  # a frame, its time, and the same frame at full size


class FrameRing:
    """One writer and one reader share slots in a single block of memory, allocated once.

    A slot is free, waiting, or lent to the reader until its next `get`. One lock guards all three.
    When no slot is free, a live ring drops its oldest waiting frame; a file's writer waits.
    Only the newest frames keep their full-size pictures, which lie outside the block.
    """

    def __init__(self, size_bytes: int, *, live: bool) -> None:
        self.dropped = 0
        self._memory, self._live = np.empty(size_bytes, np.uint8), live
        self._shape: tuple[int, ...] = ()
        self._free: list[Image] = []
        self._waiting: deque[Taken] = deque()
        self._lent: Image | None = None
        self._closed = False
        self._changed = threading.Condition()

    def put(self, frame: Image, seconds: float, detail: Image | None = None) -> None:
        with self._changed:
            if not self._live:
                self._changed.wait_for(lambda: self._closed or self._has_room(frame))
            while self._live and self._waiting and not self._has_room(frame):
                self._free.append(self._waiting.popleft()[0])
                self.dropped += 1
            if self._closed:
                return
            if not self._has_room(frame):  # a new size, while the reader holds an old slot
                self.dropped += 1
                return
            if frame.shape != self._shape:
                self._divide(frame)
            slot = self._free.pop()
            slot[...] = frame
            if len(self._waiting) >= _MOST_DETAILS:
                self._waiting[-_MOST_DETAILS] = (*self._waiting[-_MOST_DETAILS][:2], None)
            self._waiting.append((slot, seconds, detail))
            self._changed.notify_all()

    def get(self, timeout_s: float | None = None) -> Taken | None:
        """The oldest frame; None after the timeout, or once closed and empty."""
        with self._changed:
            if self._lent is not None:
                self._free.append(self._lent)
                self._lent = None
                self._changed.notify_all()
            self._changed.wait_for(lambda: self._waiting or self._closed, timeout_s)
            if not self._waiting:
                return None
            self._lent = self._waiting[0][0]
            return self._waiting.popleft()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @property
    def exhausted(self) -> bool:
        return self._closed and not self._waiting

    def _has_room(self, frame: Image) -> bool:
        if frame.shape == self._shape:
            return bool(self._free)
        return not self._waiting and self._lent is None

    def _divide(self, frame: Image) -> None:
        count = len(self._memory) // frame.size
        if count < _FEWEST_SLOTS:
            raise InputError(
                f"buffer_mb is too small for {_FEWEST_SLOTS} frames of {frame.size} bytes"
            )
        self._shape = frame.shape
        self._free = list(self._memory[: count * frame.size].reshape(count, *frame.shape))
