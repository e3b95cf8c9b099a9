"""A track's colours, and whether it shows the same person after it was out of sight."""

from __future__ import annotations

from edgegait.vision.boxes import distance
from edgegait.vision.detector import Detection

_OTHER_COLOURS = 24  # grey levels over all channels of both bands, beyond a track's own jitter
_CHECKED_SIGHTINGS = 4


class Appearance:
    def __init__(self, colours: tuple[int, ...]) -> None:
        self.colours = colours
        self._before_gap: tuple[tuple[int, ...], int] | None = None  # the colours and the height
        self._jitter = self._unlike = 0

    @property
    def is_someone_else(self) -> bool:
        """Whether every sighting since the gap has had other colours or another size."""
        return self._unlike >= _CHECKED_SIGHTINGS

    def note_gap(self, height: int) -> None:
        if not self._before_gap:
            self._before_gap, self._unlike = (self.colours, height), 0

    def observe(self, detection: Detection) -> None:
        if not self._before_gap:
            self._jitter += (distance(self.colours, detection.colours) - self._jitter) // 4
        elif detection.alone:
            colours, height = self._before_gap
            is_resized = 3 * abs(detection.box.height - height) > height
            if (
                is_resized
                or distance(colours, detection.colours) > _OTHER_COLOURS + 2 * self._jitter
            ):
                self._unlike += 1
            else:
                self._before_gap = None
        pairs = zip(self.colours, detection.colours, strict=True)
        self.colours = tuple([(3 * old + new + 2) // 4 for old, new in pairs])
