"""Which way a person went, relative to the door: the camera, unless one is marked."""

from __future__ import annotations

import math
from collections import deque

from edgegait.events import Direction
from edgegait.vision.boxes import Box

_STEADYING = 5  # boxes, of which the median counts


class Trajectory:
    def __init__(self, door: complex | None = None) -> None:
        """`door` is in pixels, across and down."""
        self._door = door
        self._recent: deque[Box] = deque(maxlen=_STEADYING)
        self._first = self._nearest = self._last = Box(0, 0, 0, 0)

    def add(self, box: Box) -> None:
        is_starting = len(self._recent) < _STEADYING
        self._recent.append(box)
        self._last = sorted(self._recent, key=self._nearness)[len(self._recent) // 2]
        if is_starting:
            self._first = self._nearest = self._last
        self._nearest = max(self._nearest, self._last, key=self._nearness)

    def direction(self) -> Direction:
        """Someone who came to the door has approached, even if they then went away."""
        if self._came_nearer(self._first, self._nearest):
            return "approaching"
        if self._came_nearer(self._last, self._first):
            return "leaving"
        return "passing" if 3 * _across(self._first, self._last) > self._first.height else "unknown"

    def _nearness(self, box: Box) -> float:
        if self._door is not None:
            return -abs(complex((box.left + box.right) / 2, box.bottom) - self._door)
        # Near a raised camera a body stops growing, but its feet keep moving down the frame.
        return box.height + box.bottom // 2

    def _came_nearer(self, old: Box, new: Box) -> bool:
        gain = self._nearness(new) - self._nearness(old)
        if self._door is None:
            return 10 * gain > old.height + new.height and 5 * gain > _across(old, new)
        is_there = -2 * self._nearness(new) < new.height
        return 4 * gain > new.height and (
            is_there or 10 * gain > 9 * math.hypot(_across(old, new), new.bottom - old.bottom)
        )


def _across(a: Box, b: Box) -> int:
    return abs(a.left + a.right - b.left - b.right) // 2
