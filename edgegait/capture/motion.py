"""Two cheap signs that somebody may have come: a changed picture, and growing packets."""

from __future__ import annotations

from collections import deque

import cv2

from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.vision.background import Background
from edgegait.vision.boxes import Box
from edgegait.vision.zones import Zones

_TOLERANCE = 4  # grey levels; below the pipeline's, so that nothing it would see is slept through
_SMALLEST_SHARE = 15  # of the picture's height; a camera's clock is smaller, and a body larger
_WINDOW = 5  # packets
_AFTER_KEY = 6  # packets that refine a key frame, and so are large anyway
_MARGIN, _MARGIN_BYTES = 1.3, 60
_MEMORY = 15  # key-frame intervals


class MotionDetector:
    """Compares working frames with a background of its own, since it sees them out of turn."""

    def __init__(self, settings: Settings, frame: Image) -> None:
        self.shape, self._ms = frame.shape, 0
        self._background = Background(frame, 0, _TOLERANCE)
        self._zones = Zones(settings, Box(0, 0, frame.shape[1], len(frame)))

    def sees_change(self, frame: Image, seconds: float) -> bool:
        """Whether the light has changed, or something has where people count."""
        background = self._background
        boxes = filter(self._zones.hold, background.changes(frame))
        rows = {row for box in boxes for row in range(box.top, box.bottom)}
        is_relit = 2 * cv2.countNonZero(background.changed) > background.changed.size
        self._ms = max(self._ms, round(1000 * seconds))
        background.update(self._ms, [])
        return is_relit or _SMALLEST_SHARE * len(rows) >= len(frame)


class BurstDetector:
    """Notices packets that are larger than any in the recent still stretches.

    It only ever wakes the decoder sooner. A constant bit rate hides motion from it.
    """

    def __init__(self) -> None:
        self._sizes = deque([0] * _WINDOW, maxlen=_WINDOW)
        self._peaks: deque[int] = deque(maxlen=_MEMORY)
        self._count = self._level = self._peak = 0
        self._limit = 0.0

    def is_burst(self, size: int) -> bool:
        """Take the size of a packet that is no key frame."""
        self._count += 1
        self._level += size - self._sizes[0]
        self._sizes.append(size)
        if self._level <= self._peak or self._count < _AFTER_KEY + _WINDOW:
            return False
        self._peak = self._level
        if self._level <= self._limit:
            return False
        self._limit = _MARGIN * self._level + _MARGIN_BYTES
        return True

    def at_key_frame(self, *, was_still: bool) -> None:
        if was_still and self._peak:
            self._peaks.append(self._peak)
        self._count = self._peak = 0
        self._limit = _MARGIN * max(self._peaks, default=0) + _MARGIN_BYTES
