"""Decides which frames are worth analysing, and notices when a stream is broken."""

from __future__ import annotations

from collections.abc import Collection

from edgegait.tracking.tracklet import LONGEST_INTERVAL_MS, Tracklet

_LONGEST_BREAK_MS = 3000
_AMPLE_GAP_MS = 130


class Pacer:
    def __init__(self, max_fps: float) -> None:
        self.ms = 0  # the time of the latest frame
        self._walking_gap_ms = 1250 / max_fps
        self._size: tuple[int, ...] = ()
        self._interval_ms = 0
        self._analysed_ms: int | None = None

    def advance(self, size: tuple[int, ...], ms: int) -> bool:
        """Note a frame. Returns False if its size or its time shows that a new stream began."""
        self._interval_ms = ms - self.ms
        is_unbroken = size == self._size and 0 <= self._interval_ms <= _LONGEST_BREAK_MS
        self._size, self.ms = size, ms
        return is_unbroken

    def restart(self) -> None:
        self._analysed_ms = None

    def longest_gap_ms(self, tracklets: Collection[Tracklet]) -> float:
        return min(map(self._gap_ms, tracklets), default=LONGEST_INTERVAL_MS)

    def is_due(self, tracklets: Collection[Tracklet]) -> bool:
        """Whether to analyse the latest frame, since the next would leave too long a gap."""
        last, longest = self._analysed_ms, self.longest_gap_ms(tracklets)
        return last is None or self.ms + self._interval_ms - last > longest

    def take(self) -> None:
        self._analysed_ms = self.ms

    def _gap_ms(self, tracklet: Tracklet) -> float:
        """Only a walk that can be read, and has not yet shown a cycle, needs the full rate."""
        if tracklet.is_named or (tracklet.periods and not tracklet.is_readable):
            return LONGEST_INTERVAL_MS
        is_wanted = tracklet.is_readable and not tracklet.periods
        return self._walking_gap_ms if is_wanted else _AMPLE_GAP_MS
