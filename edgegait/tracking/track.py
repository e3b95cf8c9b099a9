"""One body as it is followed, and whether it has shown itself to be a person."""

from __future__ import annotations

from dataclasses import dataclass, field

from edgegait.tracking.appearance import Appearance
from edgegait.vision.boxes import Box, distance
from edgegait.vision.detector import Detection
from edgegait.vision.person import Kind

_VELOCITY_WINDOW_MS = 600
_LEAST_PERSON_MS = 400
_DOUBTED_MS = 3000
_JITTER_PX = 40  # added to a size, since small shapes jitter more for theirs
_PROBATION_MS = 2500  # to start moving, before it is taken for a ghost or a parcel
_LONGEST_STILL_MS = 1_800_000  # for someone who still looks like a person
_DOUBTFUL_STILL_MS = 120_000
_GAP_MS = 250  # out of sight for so long, someone else may have taken their place


@dataclass(eq=False)
class Track:
    number: int
    box: Box  # where it is, or is thought to be
    appearance: Appearance
    first_ms: int
    seen: Detection | None  # in this frame, if it was seen apart from others
    hidden: bool = False  # it shares its outline with another track
    has_moved: bool = False
    person_ms: int = 0
    thing_ms: int = 0  # for how long it looked like a pet or a car, early on
    ever_encumbered: bool = False
    mirrored_ms: int = 0  # for how long it moved as a fainter mirror image of another track
    gap_ms: int = -1  # when it was last found again, after being out of sight or in a group
    path: list[tuple[int, Box]] = field(default_factory=list)  # the latest sightings

    def __post_init__(self) -> None:
        self.path.append((self.first_ms, self.box))
        self.last_ms = self._moved_ms = self._box_ms = self.first_ms
        self._anchor, self._was_missed = self.box, False

    @property
    def is_person(self) -> bool:
        is_real = 3 * self.mirrored_ms <= self.person_ms
        return self.has_moved and is_real and self.person_ms >= _LEAST_PERSON_MS + self.thing_ms

    @property
    def is_plain_walker(self) -> bool:
        """It has looked like one person for a few frames, and never like anything else."""
        return (
            3 * self.person_ms >= _LEAST_PERSON_MS
            and not self.thing_ms
            and not self.ever_encumbered
        )

    @property
    def speed_across(self) -> float:
        """In its own heights a second, to the right."""
        (then, old), (now, new) = self.path[0], self.path[-1]
        return 500 * (new.left + new.right - old.left - old.right) / new.height / max(now - then, 1)

    def predict(self, ms: int) -> Box:
        (then, old), (now, new) = self.path[0], self.path[-1]
        span = 2 * max(now - then, _VELOCITY_WINDOW_MS // 3)
        across = (new.left + new.right - old.left - old.right) * (ms - self._box_ms)
        down = (new.top + new.bottom - old.top - old.bottom) * (ms - self._box_ms)
        return self.box.moved(round(across / span), round(down / span))

    def is_lively(self, ms: int) -> bool:
        """Whether the background should keep out of its way."""
        if not self.is_person:
            return ms - self._moved_ms < _PROBATION_MS
        is_there = self.seen and self.seen.is_person
        return ms - self._moved_ms < (_LONGEST_STILL_MS if is_there else _DOUBTFUL_STILL_MS)

    def miss(self) -> None:
        """Begin a frame, in which it has not been seen yet."""
        self._was_missed = not (self.seen or self.hidden)
        self.seen, self.hidden = None, False

    def observe(self, detection: Detection, ms: int, view: Box) -> None:
        if (
            self.is_person
            and ms - self.path[-1][0] >= _GAP_MS
            and (self._was_missed or self.last_ms > self.path[-1][0])
        ):
            self.gap_ms = ms
            if self._was_missed and self.box.height >= _JITTER_PX:
                self.appearance.note_gap(self.box.height)
        self.appearance.observe(detection)
        # Too little may show of someone who is entering. What fills much of the view can be judged.
        at_edge = detection.box.overlap(view) < detection.box.area < view.area // 4
        elapsed = min(ms - self.last_ms, _LEAST_PERSON_MS // 2)
        # One that stands shows the same picture again, which is no new evidence against it.
        is_moving = self.has_moved and 20 * distance(self.box, detection.box) > self.box.height
        if is_moving and not (detection.is_person or at_edge) and ms - self.first_ms < _DOUBTED_MS:
            self.thing_ms += elapsed
        self.ever_encumbered |= detection.kind is Kind.ENCUMBERED
        if (
            detection.is_person
            and 6 * abs(detection.box.height - self.box.height) < self.box.height
        ):
            is_doubtful = detection.box.height < _JITTER_PX and not self.is_person  # as rain is
            self.person_ms += elapsed // 2 if is_doubtful else elapsed
        elif not self.is_person and not at_edge:  # A shape that flickers must start again.
            self.person_ms //= 2
            self._anchor, self.has_moved = detection.box, False
        self.seen, self.box, self.last_ms, self._box_ms = detection, detection.box, ms, ms
        self.path.append((ms, self.box))
        while len(self.path) > 2 and ms - self.path[1][0] >= _VELOCITY_WINDOW_MS:
            del self.path[0]
        if _has_gone_elsewhere(self._anchor, self.box, view):
            self._anchor, self._moved_ms, self.has_moved = self.box, ms, True
        elif 5 * distance(self.path[0][1], self.box) > self.box.height + _JITTER_PX:
            self._moved_ms = ms

    def succeed(self, other: Track, ms: int) -> None:
        """This person took the other's place at its last gap, and has been in view since."""
        self.person_ms, self.has_moved = ms - other.gap_ms, True

    def hide_in(self, group: Box, ms: int) -> None:
        """Keep going as before, but inside the group's outline."""
        box = self.predict(ms)
        across = max(group.left - box.left, 0) + min(group.right - box.right, 0)
        down = max(group.top - box.top, 0) + min(group.bottom - box.bottom, 0)
        self.box, self.hidden, self.last_ms, self._box_ms = box.moved(across, down), True, ms, ms


def _has_gone_elsewhere(old: Box, new: Box, view: Box) -> bool:
    """Opposite sides have both moved, unlike those of a shadow or a bush.

    Before a camera at eye level, only the feet of someone who comes straight on move.
    """
    left, top, right, bottom = (abs(a - b) for a, b in zip(old, new, strict=True))
    if old.bottom > view.bottom:  # Someone who comes in from below keeps their feet out of view.
        bottom = max(bottom, top // 2)
    if old.top < view.top:
        top = max(top, bottom // 2)
    size = max(old.height, new.height) + _JITTER_PX
    return (
        6 * min(left, right) > size
        or (30 * min(top, bottom) > size and 9 * max(top, bottom) > size)
        or 5 * (bottom - top) > size
    )
