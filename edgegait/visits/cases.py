"""Joins bodies and faces into visits."""

from __future__ import annotations

import uuid
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from edgegait.events import Direction, Reason
from edgegait.gait.cycles import Cycle
from edgegait.visits.observer import Progress
from edgegait.visits.passage import Passage

if TYPE_CHECKING:
    from edgegait.face.heads import Head

_MOST_CYCLES = 40


@dataclass(eq=False)
class Case:
    """The evidence of one visit: a body, a face, or both."""

    id: str
    passage: Passage | None = None
    head: Head | None = None
    cycles: list[Cycle] = field(default_factory=list)  # not yet described
    features: deque[Any] = field(default_factory=lambda: deque(maxlen=_MOST_CYCLES))
    covered_ms: int = 0  # the end of the last cycle that was taken
    decided: bool = False
    body_left: bool = False
    is_crowd: bool = False  # faces that make their own visits were found in this body

    def take_cycles(self) -> list[Cycle]:
        """Once it is decided, only those that are mostly new: each overlaps the last by half."""
        taken = []
        for cycle in self.cycles:
            if not self.decided or 4 * (self.covered_ms - cycle.start_ms) < cycle.period.ms:
                taken.append(cycle)
                self.covered_ms = cycle.start_ms + cycle.period.ms
        self.cycles = []
        return taken

    @property
    def has_ended(self) -> bool:
        if self.head:
            return self.head.ended and (not self.passage or self.body_left or self.is_crowd)
        return self.body_left

    @property
    def is_person(self) -> bool:
        if self.head or not self.passage:
            return bool(self.head and (self.head.print or self.passage))
        return self.passage.track.is_person and (bool(self.features) or not self.is_crowd)

    @property
    def span_ms(self) -> tuple[int, int]:
        spans = [(self.head.first_ms, self.head.last_ms)] if self.head else []
        if self.passage:
            spans.append((self.passage.track.first_ms, self.passage.track.last_ms))
        return min(first for first, _ in spans), max(last for _, last in spans)

    @property
    def obstacle(self) -> Reason:
        return self.passage.obstacle() if self.passage else "face unclear"

    @property
    def direction(self) -> Direction:
        direction = self.passage.course.direction() if self.passage else "unknown"
        if direction == "unknown" and self.head:
            grown = self.head.box.height / self.head.first_box.height
            return "approaching" if grown > 1.25 else "unknown"
        return direction


class Cases:
    def __init__(self) -> None:
        self.by_body: dict[Passage, Case] = {}
        self.by_head: dict[int, Case] = {}

    def of_body(self, passage: Passage) -> Case:
        if passage not in self.by_body:
            self.by_body[passage] = Case(uuid.uuid4().hex, passage)
        return self.by_body[passage]

    def update(self, bodies: list[Progress], heads: list[Head]) -> list[Case]:
        """Those that have new evidence, or have ended."""
        changed = [case for head in heads if (case := self._take_head(head))]
        for progress in bodies:
            changed.append(case := self.of_body(progress.passage))
            case.cycles += progress.cycles
            case.body_left = progress.ended
            if progress.ended:
                del self.by_body[progress.passage]
        for passage, case in list(self.by_body.items()):
            if case.has_ended:  # its face has gone, and the rest of the crowd stays
                self.by_body[passage] = Case(uuid.uuid4().hex, passage, is_crowd=True)
                changed.append(case)
        return list(dict.fromkeys(changed))

    def _take_head(self, head: Head) -> Case | None:
        owner = None
        for body in self.by_body.values():
            body.is_crowd |= body.id in head.among
            if body.id == head.owner and not body.is_crowd and not body.head:
                owner = body
        if head.number not in self.by_head:
            self.by_head[head.number] = owner or Case(uuid.uuid4().hex)
        case = self.by_head[head.number]
        is_news = head.ended or head.print is not (case.head and case.head.print)
        case.head = head
        if head.ended:
            del self.by_head[head.number]
        return case if is_news else None
