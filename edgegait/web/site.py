"""What the page is a page of: one board, or a whole fleet."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.history.records import PastVisit
from edgegait.people.api import People
from edgegait.people.teaching import Answer, Lesson

if TYPE_CHECKING:
    from edgegait.web.viewfinder import Viewfinder

_AT_A_DOOR = "this is done at each door; `edgegait fleet command DIR DOOR setup` opens its page"


class Site(ABC):
    """The page's threads call these methods."""

    has_cameras = False

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    @abstractmethod
    def settings(self) -> Settings: ...

    @abstractmethod
    def doors(self) -> list[dict[str, Any]]:
        """Each has its `device`, whether it is `online`, and what is known of its stats."""

    def viewfinder(self, camera: str | None) -> Viewfinder:
        raise InputError(_AT_A_DOOR)

    def set_review(self, hours: float) -> None:
        raise InputError(_AT_A_DOOR)

    def is_reviewable(self, visit: PastVisit) -> bool:
        return visit.reviewable

    def teach(self, people: People, answer: Answer) -> Lesson:
        return people.answer(answer)

    def picture(self, people: People, visit: PastVisit) -> bytes | None:
        evidence = people.past.review.of(visit.id)
        return evidence.picture if evidence else None
