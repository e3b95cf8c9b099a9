"""The background model, and the regions where a frame differs from it."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.compute.arrays import Image, halved
from edgegait.vision.boxes import Box, blobs

# Update the background every 200 ms, or every second when tracks explain all motion.
_UPDATE_MS, _CALM_UPDATES = 200, 5
_COARSE_HEIGHT = 120
# An update moves a pixel by at most this many grey levels, so a passing body leaves no trace.
_LARGEST_STEP = 4
_SETTLED_UPDATES = 2
_FEW_BLOBS, _MOST_BLOBS = 5, 30
_UNITY = 256
_SATURATED = 244
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_JOIN = np.ones((3, 1), np.uint8)


class Background:
    """A BGR background that starts as the first frame, whose sides are multiples of four.

    Change is detected at a coarse size, against the range of each pixel's neighbours, so that
    slight camera shake does not count as change.
    """

    def __init__(self, frame: Image, ms: int, least_tolerance: int = 6) -> None:
        self._least_tolerance = least_tolerance  # grey levels
        self.step = 2 if len(frame) >= 3 * _COARSE_HEIGHT // 2 else 1
        self.image = frame.copy()
        self._frame, self._coarse = frame, self._coarsened(frame)
        self._last_coarse, self._updated_ms = self._coarse.copy(), ms
        self._tolerance = np.full_like(self._coarse, 2 * least_tolerance)
        self.changed: Image = np.zeros(self._coarse.shape[:2], np.uint8)
        self._settled: Image = self.changed.copy()
        self._changes: list[Box] = []
        self._count = 0  # the number of changed cells
        # This is False when most of the picture changes, which means that the lighting has changed.
        self._is_light_steady = True
        self._derive_limits()

    def changes(self, frame: Image) -> list[Box]:
        """The boxes in which the frame differs from the background."""
        self._frame, self._coarse = frame, self._coarsened(frame)
        self._follow_exposure()
        self.changed = cv2.bitwise_not(cv2.inRange(self._coarse, self._darkest, self._brightest))
        count = self._count = cv2.countNonZero(self.changed)
        self._changes, self._is_light_steady = [], 3 * count <= 2 * self.changed.size
        if count < 12 or not self._is_light_steady:
            return []
        if len(found := self._blobs()) > _MOST_BLOBS:  # In rain or snow, keep only solid change.
            self.changed = cv2.morphologyEx(self.changed, cv2.MORPH_OPEN, _NEIGHBOURS)
            found, self._count = self._blobs(), cv2.countNonZero(self.changed)
        self._changes = [box for box in found if box.area > 16 * self.step**2]
        return self._changes

    @property
    def is_restless(self) -> bool:
        """Whether change is scattered over the picture."""
        return len(self._changes) > _FEW_BLOBS or 4 * self._count > self.changed.size

    def contrast(self, box: Box, mask: Image) -> float:
        """How far the last frame differs from the background under a mask, in grey levels."""
        return sum(cv2.mean(cv2.absdiff(self._frame[box.pixels], self.image[box.pixels]), mask)) / 3

    def changed_columns(self, box: Box) -> tuple[int, int]:
        """The first and last columns of change inside a box."""
        part = self.changed[self._cells(box)]
        left, _, width, _ = cv2.boundingRect(part) if part.size else (0, 0, 0, 0)
        return box.left + left * self.step, box.left + (left + width) * self.step

    def changed_area(self, box: Box) -> int:
        return cv2.countNonZero(self.changed[self._cells(box)]) * self.step**2

    def is_swept(self, people: list[Box]) -> bool:
        """Whether much has changed away from `people`, as under headlights."""
        unexplained, most = self._count * self.step**2, self.changed.size * self.step**2 // 6
        near = (box.grown(box.height // 4, box.height // 8) for box in people)
        return unexplained > most and unexplained - sum(map(self.changed_area, near)) > most

    def brightness(self, box: Box) -> int:
        return int(cv2.mean(self._coarse_image[self._cells(box)])[1])

    def update(self, ms: int, people: list[Box]) -> None:
        """Move the background toward the last frame, except behind `people`."""
        updates = min((ms - self._updated_ms) // _UPDATE_MS, _CALM_UPDATES)
        if not updates or (updates < _CALM_UPDATES and self._is_explained(people)):
            return
        self._updated_ms, share = ms, min(updates, 2) / 4
        blend = cv2.addWeighted(self.image, 1 - share, self._frame, share, 0)
        image = _nudged(self.image, blend, _LARGEST_STEP)
        unrest = cv2.absdiff(self._coarse, self._last_coarse)
        wanted = cv2.convertScaleAbs(unrest, alpha=2, beta=self._least_tolerance)
        tolerance = _nudged(self._tolerance, wanted, updates)
        resting = cv2.inRange(cv2.subtract(unrest, self._tolerance), (0, 0, 0), (0, 0, 0))
        self._settled = (self._settled + 1) & resting & self.changed
        # Change that has stopped moving, such as a ghost, a parcel or new light, joins the
        # background at once.
        absorbed = cv2.threshold(self._settled, _SETTLED_UPDATES - 1, 255, cv2.THRESH_BINARY)[1]
        if cv2.countNonZero(absorbed):
            absorbed = cv2.bitwise_and(cv2.dilate(absorbed, _NEIGHBOURS, iterations=2), resting)
            cv2.copyTo(
                self._frame,
                cv2.resize(absorbed, image.shape[1::-1], interpolation=cv2.INTER_NEAREST),
                image,
            )
        for box in people:
            image[box.pixels] = self.image[box.pixels]
            coarse = self._cells(box)
            tolerance[coarse], self._settled[coarse] = self._tolerance[coarse], 0
        self.image, self._tolerance, self._last_coarse = image, tolerance, self._coarse.copy()
        self._derive_limits()

    def _blobs(self) -> list[Box]:
        cells = cv2.threshold(halved(self.changed), 100, 255, cv2.THRESH_BINARY)[1]
        return blobs(cv2.morphologyEx(cells, cv2.MORPH_CLOSE, _JOIN), 2 * self.step)

    def _is_explained(self, people: list[Box]) -> bool:
        """Whether all change is near one person. With a crowd, updates must not slow down."""
        near = [box.grown(box.height // 2, box.height // 4) for box in people]
        return (
            self._is_light_steady
            and len(people) < 2
            and all(any(map(change.overlap, near)) for change in self._changes)
        )

    def _cells(self, box: Box) -> tuple[slice, slice]:
        (left, top, right, bottom), step = box, self.step
        return Box(left // step, top // step, right // step, bottom // step).pixels

    def _coarsened(self, picture: Image) -> Image:
        return halved(picture) if self.step == 2 else picture

    def _derive_limits(self) -> None:
        coarse = self._coarse_image = self._coarsened(self.image)
        # The factors allow for flicker, which grows with brightness.
        self._darkest = cv2.addWeighted(
            cv2.erode(coarse, _NEIGHBOURS), 31 / 32, self._tolerance, -1, 0
        )
        self._brightest = cv2.addWeighted(
            cv2.dilate(coarse, _NEIGHBOURS), 33 / 32, self._tolerance, 1, 0
        )
        self._probes = _probes(coarse)

    def _follow_exposure(self) -> None:
        gains = (2 * _UNITY * _probes(self._coarse) // self._probes + 1) // 2
        gains.sort()
        # This is finer than a median in the dark.
        middle = gains[len(gains) // 3 : -len(gains) // 3]
        gain = (int(middle.sum()) + len(middle) // 2) // len(middle)
        if abs(gain - _UNITY) > 3:
            # A saturated window may stay saturated when the exposure drops.
            still_saturated = (
                cv2.threshold(self.image, _SATURATED, 255, cv2.THRESH_BINARY)[1] & self._frame
            )
            self.image = cv2.max(
                cv2.convertScaleAbs(self.image, alpha=gain / _UNITY), still_saturated
            )
            self._derive_limits()


def _probes(coarse: Image) -> Image:
    return np.add(coarse[3::8, 3::8, 1], 1, dtype=np.int32).ravel()


def _nudged(value: Image, target: Image, step: int) -> Image:
    steps = np.full(4, step, np.float64)  # OpenCV's scalar
    return cv2.min(cv2.max(target, cv2.subtract(value, steps)), cv2.add(value, steps))
