"""Follows bodies from frame to frame by motion and colour, and through crossings."""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import sub

from edgegait.compute.assignment import greedy_assignment
from edgegait.vision.boxes import Box
from edgegait.vision.detector import Detection
from edgegait.vision.person import Kind

_PATIENCE_MS = 1200
_PATIENCE_AT_EDGE_MS = 300
_LONGEST_HIDDEN_MS = 6000
_VELOCITY_WINDOW_MS = 600
_LEAST_PERSON_MS = 400
_DOUBTED_MS = 3000
_JITTER_PX = 40  # added to a size, since small shapes jitter more for theirs
_PROBATION_MS = 2500  # to start moving, before it is taken for a ghost or a parcel
_LONGEST_STILL_MS = 1_800_000  # for someone who still looks like a person
_DOUBTFUL_STILL_MS = 120_000
_GAP_MS = 250  # out of sight for so long, someone else may have taken their place
_OTHER_COLOURS = 24  # grey levels in all channels of both bands, beyond a track's own jitter
_CHECKED_SIGHTINGS = 4  # after a gap
_PERSON_TEST_EVERY = 5  # frames


@dataclass(eq=False)
class Track:
    number: int
    box: Box  # where it is, or is thought to be
    colours: tuple[int, ...]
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
        self._before_gap: tuple[tuple[int, ...], int] | None = None  # its colours and height
        self._unlike = self._jitter = 0

    @property
    def is_person(self) -> bool:
        is_real = 3 * self.mirrored_ms <= self.person_ms
        return self.has_moved and is_real and self.person_ms >= _LEAST_PERSON_MS + self.thing_ms

    @property
    def is_plain_walker(self) -> bool:
        """It has never looked like anything else."""
        return self.is_person and not self.thing_ms and not self.ever_encumbered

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
            if self._was_missed and not self._before_gap and self.box.height >= _JITTER_PX:
                self._before_gap, self._unlike = (self.colours, self.box.height), 0
        self._check_identity(detection)
        at_edge = detection.box.overlap(view) < detection.box.area
        elapsed = min(ms - self.last_ms, _LEAST_PERSON_MS // 2)
        if (
            not (detection.is_person or at_edge)
            and self.has_moved
            and ms - self.first_ms < _DOUBTED_MS
        ):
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
        self.colours = tuple(
            (3 * a + b + 2) // 4 for a, b in zip(self.colours, detection.colours, strict=True)
        )
        self.path.append((ms, self.box))
        while len(self.path) > 2 and ms - self.path[1][0] >= _VELOCITY_WINDOW_MS:
            del self.path[0]
        if _has_gone_elsewhere(self._anchor, self.box, view):
            self._anchor, self._moved_ms, self.has_moved = self.box, ms, True
        elif 5 * _distance(self.path[0][1], self.box) > self.box.height + _JITTER_PX:
            self._moved_ms = ms

    @property
    def is_someone_else(self) -> bool:
        """Whether every sighting since it was found again has had other colours or another size."""
        return self._unlike >= _CHECKED_SIGHTINGS

    def _check_identity(self, detection: Detection) -> None:
        if not self._before_gap:
            self._jitter += (_distance(self.colours, detection.colours) - self._jitter) // 4
        elif detection.alone:
            (colours, height), limit = self._before_gap, _OTHER_COLOURS + 2 * self._jitter
            is_resized = 3 * abs(detection.box.height - height) > height
            if is_resized or _distance(colours, detection.colours) > limit:
                self._unlike += 1
            else:
                self._before_gap = None

    def hide_in(self, group: Box, ms: int) -> None:
        """Keep going as before, but inside the group's outline."""
        box = self.predict(ms)
        across = max(group.left - box.left, 0) + min(group.right - box.right, 0)
        down = max(group.top - box.top, 0) + min(group.bottom - box.bottom, 0)
        self.box, self.hidden, self.last_ms, self._box_ms = box.moved(across, down), True, ms, ms


def _distance(old: tuple[int, ...], new: tuple[int, ...]) -> int:
    return sum(map(abs, map(sub, old, new)))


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


class Tracker:
    def __init__(self, view: Box) -> None:
        self.tracks: list[Track] = []
        self._inside = view.grown(-2, -2)
        self._count = self._frames = 0

    def expected(self, ms: int) -> list[Box]:
        """Where the tracks that have looked like a person should be now."""
        return [track.predict(ms) for track in self.tracks if track.person_ms]

    def plain_walkers(self) -> list[Box]:
        """The lone walkers who need no person test in the next frame."""
        if (self._frames + 1) % _PERSON_TEST_EVERY == 0:
            return []
        return [t.box for t in self.tracks if t.is_plain_walker and t.seen and t.seen.alone]

    def protected(self, ms: int) -> list[Box]:
        """The areas that the background must not absorb."""
        boxes = (track.box for track in self.tracks if track.is_lively(ms))
        return [box.grown(box.height // 8, box.height // 16) for box in boxes]

    def update(self, detections: list[Detection], ms: int) -> list[Track]:
        """Take one frame's detections, and return the tracks that have ended."""
        self._frames += 1
        predicted = {track: track.predict(ms) for track in self.tracks}
        for track in self.tracks:
            track.miss()
        owners = self._match(predicted, detections)
        spare = [track for track in self.tracks if track not in owners.values()]
        for index, detection in enumerate(detections):
            owner, box = owners.get(index), detection.box
            behind = [
                t
                for t in spare
                if self._may_hide(t, ms) and 2 * predicted[t].overlap(box) > predicted[t].area
            ]
            if owner and behind and self._may_hide(owner, ms):
                for track in (owner, *behind):
                    track.hide_in(box, ms)
            elif owner := owner or next(iter(behind), None):
                owner.observe(detection, ms, self._inside)
            else:
                self._begin(detection, ms)
            spare = [track for track in spare if track.last_ms != ms]
        ended = [track for track in spare if ms - track.last_ms > self._patience(track)]
        for track in self.tracks:
            if track.is_someone_else and track.seen:
                ended.append(track)
                self._begin(track.seen, ms)
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended

    def _begin(self, detection: Detection, ms: int) -> None:
        self._count += 1
        self.tracks.append(Track(self._count, detection.box, detection.colours, ms, detection))

    @staticmethod
    def _may_hide(track: Track, ms: int) -> bool:
        """A scrap of a body that was briefly apart is no second person."""
        last_alone = track.path[-1][0]
        return track.is_person and ms - last_alone < min(4 * track.person_ms, _LONGEST_HIDDEN_MS)

    def _patience(self, track: Track) -> int:
        leaving = track.box.overlap(self._inside) < track.box.area
        return _PATIENCE_MS if track.is_person and not leaving else _PATIENCE_AT_EDGE_MS

    @staticmethod
    def _match(predicted: dict[Track, Box], detections: list[Detection]) -> dict[int, Track]:
        """Pair tracks with detections, the cheapest pair first."""
        pairs, tracks = [], list(predicted)
        for place, (track, box) in enumerate(predicted.items()):
            for index, detection in enumerate(detections):
                if box.grown(box.height // 3, 0).overlap(detection.box):
                    apart = _distance(box, detection.box)
                    unlike = _distance(track.colours, detection.colours)
                    cost = 100 * apart // max(box.height, detection.box.height) + unlike // 3
                    pairs.append((cost + 40 * (not track.is_person), index, place))
        return {index: tracks[place] for index, place in greedy_assignment(pairs).items()}
