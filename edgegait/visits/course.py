"""Which way a person went, relative to the camera."""

from __future__ import annotations

from collections import deque

from edgegait.events import Direction
from edgegait.vision.boxes import Box

_STEADYING = 5  # boxes, of which the median counts


def _nearness(box: Box) -> int:
    """Near a raised camera a body stops growing, but its feet keep moving down the frame."""
    return box.height + box.bottom // 2


class Course:
    def __init__(self) -> None:
        self._recent: deque[Box] = deque(maxlen=_STEADYING)
        self._first = self._nearest = self._last = Box(0, 0, 0, 0)

    def add(self, box: Box) -> None:
        is_starting = len(self._recent) < _STEADYING
        self._recent.append(box)
        self._last = sorted(self._recent, key=_nearness)[len(self._recent) // 2]
        if is_starting:
            self._first = self._nearest = self._last
        self._nearest = max(self._nearest, self._last, key=_nearness)

    def direction(self) -> Direction:
        """Someone who came to the door has approached, even if they then went away."""
        if _came_nearer(self._first, self._nearest):
            return "approaching"
        if _came_nearer(self._last, self._first):
            return "leaving"
        return "passing" if 3 * _across(self._first, self._last) > self._first.height else "unknown"


def _across(a: Box, b: Box) -> int:
    return abs(a.left + a.right - b.left - b.right) // 2


def _came_nearer(old: Box, new: Box) -> bool:
    gain = _nearness(new) - _nearness(old)
    return 10 * gain > old.height + new.height and 5 * gain > _across(old, new)
