"""Cuts a stream of silhouettes into gait cycles."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat
from operator import sub
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edgegait.compute.arrays import Image, Integers
from edgegait.errors import InputError
from edgegait.gait.period import LONGEST_CYCLE_MS, ONE, Period, find_period, thumbnail
from edgegait.gait.silhouette import body_in, normalise
from edgegait.vision.boxes import Box, distance, median_sides

T = TypeVar("T")
LONGEST_GAP_MS = 330
_NOWHERE = Box(0, 0, 1, 1)
_FIRST_LOOK_MS = 1000
_RETRY_MS = 200
_JITTER_PX = 4
_STOP_MS = 500
_FLICKER = 1200  # the sum of a thumbnail's changes, in grey levels
_CONTEXT_MS = 1200  # what came before a cycle helps to measure it
_PATIENCE_MS = LONGEST_CYCLE_MS + 300  # by then even the slowest walk has repeated itself
_CLEAR = ONE * 55 // 100


@dataclass(frozen=True)
class Cycle:
    """Two steps, with the silhouettes that span them."""

    start_ms: int
    period: Period
    times: Integers
    silhouettes: Image  # (n, HEIGHT, WIDTH)
    thumbnails: Image
    boxes: list[Box]  # where each silhouette was in the frame


class CycleDetector:
    """Gives a cycle at every step, so each overlaps the one before by half."""

    def __init__(self) -> None:
        self._times: list[int] = []
        self._silhouettes: list[Image] = []
        self._thumbnails: list[Image] = []
        self._boxes: list[Box] = []
        self._start = self._due = 0
        self._covered_to: int | None = None
        self._pose: tuple[Image, Box] | None = None  # the last that differed from the one before
        self._pose_ms = self.standing_ms = 0

    def push(self, ms: int, silhouette: Image, box: Box = _NOWHERE) -> list[Cycle]:
        if self._times and ms <= self._times[-1]:
            return []
        cycles = self.flush() if self._times and ms - self._times[-1] > LONGEST_GAP_MS else []
        small = thumbnail(silhouette)
        if self._pose is None or _has_moved(*self._pose, small, box):
            self._pose, self._pose_ms = (small, box), ms
        self.standing_ms = ms - self._pose_ms
        if self.standing_ms >= _STOP_MS:
            # The walk ends where they stopped, so that no cycle spans the stop.
            self._drop(slice(bisect_right(self._times, self._pose_ms), None))
            return cycles + self.flush()
        if not self._times:
            self._start, self._due, self._covered_to = ms, ms + _FIRST_LOOK_MS, None
        self._times.append(ms)
        self._silhouettes.append(silhouette)
        self._thumbnails.append(small)
        self._boxes.append(box)
        if ms >= self._due:
            cycles += self._look(ms)
        return cycles

    def flush(self) -> list[Cycle]:
        """End this run of silhouettes, and give the cycles that are left in it."""
        cycles = []
        if self._times and (period := self._measure()):
            first, last = self._times[0], self._times[-1]
            cycles = self._cut_until(last, period)
            # Frames at the end of a walk count too, as does a walk just short of one cycle.
            unused = last - (self._covered_to or self._start)
            if 5 * (last - first) >= 4 * period.ms and 4 * unused >= period.ms:
                cycles += self._cut(max(first, last - period.ms), period)
        self._drop(slice(None))
        return cycles

    def _drop(self, span: slice) -> None:
        del self._times[span], self._silhouettes[span], self._thumbnails[span], self._boxes[span]

    def _look(self, now: int) -> list[Cycle]:
        period = self._measure()
        waited = now - self._times[0] >= _PATIENCE_MS
        cycles = []
        if period and (waited or _is_sure(period)):
            cycles = self._cut_until(now, period)
            self._due = self._start + period.ms
        else:
            self._start = max(self._start, now - _PATIENCE_MS)
            self._due = now + _RETRY_MS
        stale = bisect_left(
            self._times, min(self._start - _CONTEXT_MS, now - _PATIENCE_MS - _RETRY_MS)
        )
        self._drop(slice(stale))
        return cycles

    def _measure(self) -> Period | None:
        return find_period(np.array(self._times), np.array(self._thumbnails))

    def _cut_until(self, now: int, period: Period) -> list[Cycle]:
        cycles = []
        while self._start + period.ms <= now:
            cycles += self._cut(self._start, period)
            self._start += period.ms // 2
        return cycles

    def _cut(self, start: int, period: Period) -> list[Cycle]:
        self._covered_to = start + period.ms
        first = max(bisect_right(self._times, start) - 1, 0)
        span = slice(first, bisect_left(self._times, start + period.ms) + 1)
        thumbnails = np.array(self._thumbnails[span])
        if not (_both_steps_move(thumbnails) and _travels(self._boxes[span])):
            return []
        times, silhouettes = np.array(self._times[span]), np.array(self._silhouettes[span])
        return [Cycle(start, period, times, silhouettes, thumbnails, self._boxes[span])]


def _has_moved(before: Image, was: Box, now: Image, box: Box) -> bool:
    """Where the body's place is known and stays the same, its outline may flicker more."""
    if distance(was, box) > box.height // 20 + 2:
        return True
    return cv2.norm(before, now, cv2.NORM_L1) > (_FLICKER // 6 if box is _NOWHERE else _FLICKER)


def _is_sure(period: Period) -> bool:
    """A similarity that lasts less than a step may be a leg swinging back the way it came."""
    return period.clarity >= _CLEAR and 2 * period.repeated_ms >= period.ms


def _both_steps_move(thumbnails: Image) -> bool:
    """False where the person stopped or started in mid-cycle."""
    middle = (len(thumbnails) + 1) // 2
    halves = thumbnails[:middle], thumbnails[middle:]
    swings = [cv2.norm(half.max(axis=0), half.min(axis=0), cv2.NORM_L1) for half in halves]
    return min(swings) >= 600 and 3 * min(swings) >= max(swings)


def _travels(boxes: list[Box]) -> bool:
    """False for someone who stands, whose outline may flicker or sway in a rhythm.

    Masks without places all have one box, and are given the benefit of the doubt.
    """
    third = max(len(boxes) // 3, 1)
    places = map(median_sides, (boxes[:third], boxes, boxes[-third:]))
    moves = (map(sub, after, before) for before, after in pairwise(places))
    halves = [max(abs(left + right) / 2, abs(top) + abs(low)) for left, top, right, low in moves]
    is_steady = 4 * min(halves) + _JITTER_PX >= max(halves)
    return len(set(boxes)) == 1 or (is_steady and 25 * sum(halves) >= boxes[0].height)


def cycles_of(
    masks: Iterable[ArrayLike],
    fps: float | None,
    timestamps: Sequence[float] | None,
    boxes: Sequence[Box] = (),
) -> list[Cycle]:
    """Every cycle of a recorded walk, found as the pipeline finds them."""
    frames = [np.asarray(mask) for mask in masks]
    if any(frame.ndim != 2 for frame in frames):
        raise InputError("each mask must be a two-dimensional array")
    detector, cycles = CycleDetector(), []
    times = _milliseconds(len(frames), fps, timestamps)
    for ms, frame, box in zip(times, frames, boxes or repeat(_NOWHERE), strict=False):
        silhouette = normalise(body_in((frame > 0) * np.uint8(255)))
        if silhouette is not None:
            cycles += detector.push(ms, silhouette, box)
    return cycles + detector.flush()


def find_cycles(
    masks: Iterable[ArrayLike],
    fps: float | None = None,
    *,
    timestamps: Sequence[float] | None = None,
) -> list[tuple[float, float]]:
    """The (start, end) in seconds of each gait cycle in one person's 0/1 masks.

    A cycle is two steps. Give the frame rate, or each mask's time in seconds.
    """
    spans = disjoint_spans(cycles_of(masks, fps, timestamps))
    return [(start / 1000, end / 1000) for start, end in spans]


def disjoint_spans(cycles: Iterable[Cycle]) -> list[tuple[int, int]]:
    """The (start, end) in ms of the cycles that do not overlap."""
    spans: list[tuple[int, int]] = []
    for cycle in cycles:
        if not spans or 8 * (spans[-1][1] - cycle.start_ms) < cycle.period.ms:
            start = max(cycle.start_ms, spans[-1][1]) if spans else cycle.start_ms
            spans.append((start, start + cycle.period.ms))
    return spans


def spread_over(cycles: Sequence[T], most: int = 3) -> list[T]:
    """A few that are spread over the walk, for work that is too slow to do on all."""
    count = min(len(cycles), most)
    return [cycles[(2 * i + 1) * len(cycles) // (2 * count)] for i in range(count)]


def _milliseconds(count: int, fps: float | None, timestamps: Sequence[float] | None) -> list[int]:
    if fps is not None and timestamps is None:
        if not 0 < fps < np.inf:
            raise InputError(f"fps must be above zero, not {fps}")
        seconds = np.arange(count) / fps
    elif timestamps is not None and fps is None:
        seconds = np.asarray(timestamps, float)
        if seconds.shape != (count,):
            raise InputError(f"there are {count} masks but {seconds.size} timestamps")
        if not np.isfinite(seconds).all() or (np.diff(seconds) < 0).any():
            raise InputError("timestamps must be finite and in rising order")
    else:
        raise InputError("give either fps or timestamps")
    return [round(second * 1000) for second in seconds.tolist()]
