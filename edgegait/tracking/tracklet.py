"""The evidence that one track gathers."""

from __future__ import annotations

from collections import Counter, deque
from statistics import median, median_low
from typing import NamedTuple

from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.events import Reason
from edgegait.gait.cycles import Cycle, CycleDetector
from edgegait.gait.silhouette import normalise
from edgegait.gait.walk import Walk
from edgegait.tracking.framing import obstacle
from edgegait.tracking.repeats import LONGEST_REPEAT_MS
from edgegait.tracking.track import Track
from edgegait.tracking.trajectory import Trajectory
from edgegait.vision.boxes import Box
from edgegait.vision.fingerprint import UNKNOWN
from edgegait.vision.lens import straighten

LONGEST_INTERVAL_MS = 162  # Gait needs seven frames a second.
_KEPT_STANDING_MS = 2000
_LONGEST_SHARED_MS = 300
_SETTLED_MS = 10_000
_REMEMBERED_MASKS = 900
_HEIGHT_MEMORY_MS = 400


class Progress(NamedTuple):
    """What a tracklet has gained in one frame."""

    tracklet: Tracklet
    cycles: list[Cycle]
    ended: bool


class Tracklet:
    def __init__(self, track: Track, view: Box, settings: Settings) -> None:
        door, self._distortion = settings.door, settings.lens_distortion
        self.track, self.view = track, view
        self.periods: deque[int] = deque(maxlen=64)  # of its cycles, in ms
        self.trajectory = Trajectory(
            complex(door[0] * view.width, door[1] * view.height) if door else None
        )
        self.scene = UNKNOWN  # the background's fingerprint, once there is a cycle
        self._detector = CycleDetector()
        self._usable: deque[tuple[int, Box, Image]] = deque(maxlen=_REMEMBERED_MASKS)
        self._heights: deque[tuple[int, int]] = deque()
        self.obstacles: Counter[Reason] = Counter()
        self._interval_ms, self._shared_ms, self._last_ms = 0, 0, track.first_ms
        self._frames = self._swept = 0  # those that showed it, and those in changing light
        self.is_named = False
        self.is_readable = True  # whether the whole body showed in the last frame
        self.is_settled, self._cycle_ms = False, track.first_ms
        self._company = 0  # per cent of recent masks that showed more than one walker

    @property
    def was_alone(self) -> bool:
        return self._shared_ms <= _LONGEST_SHARED_MS

    @property
    def cycle_s(self) -> float:
        """The first periods are measured on little of the walk, so the later ones count."""
        return median(list(self.periods)[-max(len(self.periods) // 3, 3) :]) / 1000

    @property
    def doubt(self) -> Reason | None:
        """What spoilt its outlines so often that the rest are doubtful too."""
        if 2 * self._swept > self._frames:
            return "changing light"
        return "overlapping" if 3 * self.obstacles["overlapping"] > len(self._usable) else None

    def observe(self, ms: int, *, others_in_view: bool, swept_by_light: bool) -> list[Cycle]:
        """Take the track's state in this frame, and give the cycles that it completes."""
        self._shared_ms += others_in_view * (ms - self._last_ms)
        self._time_frames(ms - self._last_ms)
        body, self._last_ms = self.track.seen, ms
        hindrance = obstacle(body, self.view) if body else None
        self.is_readable = bool(body and not hindrance)
        if body is None:
            self.obstacles["overlapping"] += self.track.hidden
            return []
        self._frames, self._swept = self._frames + 1, self._swept + swept_by_light
        if body.is_person and hindrance != "too few steps":  # A body that enters seems to grow.
            self.trajectory.add(body.box)
        is_jerky = self._interval_ms > LONGEST_INTERVAL_MS
        if is_jerky and not self.periods:  # The first masks came before the rate was known.
            self._usable.clear()
            self._detector = CycleDetector()
        if reason := "too few frames" if is_jerky else hindrance:
            self.obstacles[reason] += 1
            return []
        box, mask = body.box, body.mask
        if self._distortion:
            box, mask = straighten(box, mask, self.view, self._distortion)
        silhouette = normalise(mask)
        if silhouette is None or not self._has_usual_height(ms, box.height):
            return []
        # Among outlines that mostly show company, one that does not is a fluke.
        self._company += (100 * (not body.alone) - self._company) // 4
        if self._company > 30 or not body.alone:
            self.obstacles["overlapping"] += 1
            return []
        # A long wait must not displace the walk.
        if self._detector.standing_ms < _KEPT_STANDING_MS:
            self._usable.append((ms, box, mask))
        return self._noted(self._detector.push(ms, silhouette, box))

    def settles(self, ms: int) -> bool:
        """True once, when the person has stayed so long without a new cycle that none is likely."""
        was_settled = self.is_settled
        self.is_settled |= ms - self._cycle_ms > _SETTLED_MS
        return self.is_settled and not was_settled

    def forget_before(self, ms: int) -> None:
        """Drop the masks of someone else, whom the track had followed until then."""
        self.is_named = False
        while self._usable and self._usable[0][0] < ms:
            self._usable.popleft()

    def finish(self) -> list[Cycle]:
        return self._noted(self._detector.flush())

    def walk(self) -> Walk:
        rows = self._usable
        return Walk(
            self.view, [r[0] for r in rows], [r[1] for r in rows], [r[2] for r in rows], self.scene
        )

    def obstacle(self) -> Reason:
        """The main reason why there is no cycle."""
        if self.doubt == "changing light":
            return "changing light"
        tally = self.obstacles.copy()
        tally["too few steps"] += len(self._usable) // 2 + 1
        return tally.most_common(1)[0][0]

    def _time_frames(self, elapsed: int) -> None:
        """Follow the usual time between frames, which one long wait must not upset."""
        self._interval_ms += (min(elapsed, LONGEST_REPEAT_MS) - self._interval_ms) // 4

    def _has_usual_height(self, ms: int, height: int) -> bool:
        """False for a mask that has just lost its head or legs, or gained a shadow."""
        self._heights.append((ms, height))
        while ms - self._heights[0][0] > _HEIGHT_MEMORY_MS:
            self._heights.popleft()
        usual = median_low(height for _, height in self._heights)
        return 7 * abs(height - usual) <= usual

    def _noted(self, cycles: list[Cycle]) -> list[Cycle]:
        self.periods.extend(cycle.period.ms for cycle in cycles)
        self._cycle_ms = self._last_ms if cycles else self._cycle_ms
        return cycles
