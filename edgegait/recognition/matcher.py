"""What every matcher does: weigh a probe against the roster, which it follows as it changes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar
from zipfile import BadZipFile
from zlib import error as ZlibError

from edgegait.errors import StorageError
from edgegait.events import Trait
from edgegait.gait.cycles import Cycle
from edgegait.gait.walk import Walk
from edgegait.recognition.decision import Evidence
from edgegait.roster.store import Roster

Probe = TypeVar("Probe")
Feature = TypeVar("Feature")


class Matcher(ABC, Generic[Probe]):
    def __init__(self, roster: Roster, cost: float) -> None:
        self._roster, self._cost = roster, cost
        self._revision: object = None
        self.follow()

    def follow(self) -> None:
        if (revision := self._roster.revision()) != self._revision:
            self._load()
            self._revision = revision

    def reload(self) -> None:
        """Take in changes that were made through its own `Roster`, which `follow` cannot see."""
        self._revision = None
        self.follow()

    def weigh(self, probe: Probe, *, final: bool) -> Evidence | None:
        """None if there is nobody to compare it with."""
        self.follow()
        return self._weigh(probe, final=final)

    def close(self) -> None:
        """Stop any work in the background."""

    @abstractmethod
    def _load(self) -> None: ...

    @abstractmethod
    def _weigh(self, probe: Probe, *, final: bool) -> Evidence | None: ...


class GaitMatcher(Matcher[Sequence[Feature]]):
    """Its probe is the features of a walk's cycles."""

    @abstractmethod
    def describe(self, cycle: Cycle) -> Feature: ...

    def traits(self, features: Sequence[Feature]) -> dict[str, Trait]:
        return {}


def stored_cycles(roster: Roster, walk: int) -> list[Cycle]:
    """Empty if the walk has just been erased."""
    packed = roster.masks(walk)
    try:
        return Walk.unpack(packed).cycles() if packed else []
    except (BadZipFile, ZlibError, ValueError, KeyError) as error:
        raise StorageError(
            f"{roster.database.path}: walk {walk} is damaged; `edgegait forget NAME"
            f" --walk {walk}` drops it"
        ) from error
