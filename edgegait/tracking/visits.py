"""Joins bodies and faces into visits."""

from __future__ import annotations

import uuid
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from edgegait.events import Direction, Reason
from edgegait.face.tracker import Body, FaceTrack
from edgegait.gait.cycles import Cycle
from edgegait.tracking.tracklet import Progress, Tracklet

_MOST_CYCLES = 40


@dataclass(eq=False)
class OpenVisit:
    """The evidence of one visit: a body, a face, or both."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    tracklet: Tracklet | None = None
    face: FaceTrack | None = None
    cycles: list[Cycle] = field(default_factory=list)  # not yet described
    features: deque[Any] = field(default_factory=lambda: deque(maxlen=_MOST_CYCLES))
    taken_ms: int = 0  # the start of the last cycle that was taken
    covered_ms: int = 0  # and its end
    decided: bool = False
    body_left: bool = False
    is_crowd: bool = False  # faces that make their own visits were found in this body
    is_remainder: bool = False  # of a crowd, whose people have all made visits by their faces
    since_ms: int | None = None  # Its tracklet followed someone else before this time,
    until_ms: int | None = None  # or after this one.

    @property
    def resumes_after_gap(self) -> bool:
        """Whether the track was out of sight between the cycles so far and the new ones."""
        if not (self.tracklet and self.features and self.cycles):
            return False
        return self.taken_ms < self.tracklet.track.gap_ms <= self.cycles[-1].start_ms

    def split(self) -> OpenVisit:
        """Start afresh from the track's last gap, and return the ended visit that came before."""
        assert self.tracklet
        gap_ms = self.tracklet.track.gap_ms
        earlier = replace(
            self, face=None, body_left=True, until_ms=gap_ms, features=self.features.copy()
        )
        self.id, self.since_ms, self.decided = uuid.uuid4().hex, gap_ms, False
        self.features.clear()
        self.tracklet.forget_before(gap_ms)
        return earlier

    def take_cycles(self) -> list[Cycle]:
        """Once it is decided, only those that are mostly new: each overlaps the last by half."""
        taken = []
        for cycle in self.cycles:
            if not self.decided or 4 * (self.covered_ms - cycle.start_ms) < cycle.period.ms:
                taken.append(cycle)
                self.taken_ms, self.covered_ms = cycle.start_ms, cycle.start_ms + cycle.period.ms
        self.cycles = []
        return taken

    @property
    def has_ended(self) -> bool:
        if self.face:
            return self.face.ended and (not self.tracklet or self.body_left or self.is_crowd)
        return self.body_left

    @property
    def is_person(self) -> bool:
        if self.face or not self.tracklet:
            return bool(self.face and (self.face.embedding or self.tracklet))
        has_walker = bool(self.tracklet.periods) and not self.is_remainder
        return self.tracklet.track.is_person and (has_walker or not self.is_crowd)

    @property
    def span_ms(self) -> tuple[int, int]:
        spans = [(self.face.first_ms, self.face.last_ms)] if self.face else []
        if self.tracklet:
            spans.append((self.tracklet.track.first_ms, self.tracklet.track.last_ms))
        first, last = min(first for first, _ in spans), max(last for _, last in spans)
        return (
            first if self.since_ms is None else self.since_ms,
            last if self.until_ms is None else self.until_ms,
        )

    @property
    def obstacle(self) -> Reason:
        return self.tracklet.obstacle() if self.tracklet else "face unclear"

    @property
    def direction(self) -> Direction:
        direction = self.tracklet.trajectory.direction() if self.tracklet else "unknown"
        if direction == "unknown" and self.face:
            grown = self.face.box.height / self.face.first_box.height
            return "approaching" if grown > 1.25 else "unknown"
        return direction


class OpenVisits:
    def __init__(self) -> None:
        self.by_body: dict[Tracklet, OpenVisit] = {}
        self.by_face: dict[int, OpenVisit] = {}

    def of_body(self, tracklet: Tracklet) -> OpenVisit:
        if tracklet not in self.by_body:
            self.by_body[tracklet] = OpenVisit(tracklet=tracklet)
        return self.by_body[tracklet]

    def bodies(self, tracklets: Iterable[Tracklet]) -> list[Body]:
        """The bodies in view, which a face may belong to."""
        return [
            Body(
                self.of_body(t).id,
                track.box,
                not track.hidden,
                bool(track.seen and track.seen.alone),
            )
            for t in tracklets
            if (track := t.track).seen or track.hidden
        ]

    def update(self, bodies: list[Progress], faces: list[FaceTrack]) -> list[OpenVisit]:
        """Those that have new evidence, or have ended."""
        changed = [visit for face in faces if (visit := self._take_face(face))]
        for progress in bodies:
            changed.append(visit := self.of_body(progress.tracklet))
            visit.cycles += progress.cycles
            visit.body_left = progress.ended
            if progress.ended:
                del self.by_body[progress.tracklet]
        for tracklet, visit in list(self.by_body.items()):
            if visit.has_ended:  # its face has gone, and the rest of the crowd stays
                self.by_body[tracklet] = OpenVisit(
                    tracklet=tracklet, is_crowd=True, is_remainder=True
                )
                changed.append(visit)
        return list(dict.fromkeys(changed))

    def _take_face(self, face: FaceTrack) -> OpenVisit | None:
        owner = None
        for body in self.by_body.values():
            body.is_crowd |= body.id in face.among
            if body.id == face.owner and not body.is_crowd and not body.face:
                owner = body
        if face.number not in self.by_face:
            self.by_face[face.number] = owner or OpenVisit()
        visit = self.by_face[face.number]
        is_news = face.ended or face.embedding is not (visit.face and visit.face.embedding)
        visit.face = face
        if face.ended:
            del self.by_face[face.number]
        return visit if is_news else None
