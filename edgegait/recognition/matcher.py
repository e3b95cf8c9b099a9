"""Every matcher weighs a probe against the roster, and follows the roster's changes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar
from zipfile import BadZipFile
from zlib import error as ZlibError

from edgegait.compute.arrays import Floats
from edgegait.errors import StorageError
from edgegait.events import Trait
from edgegait.gait.cycles import Cycle
from edgegait.gait.walk import Walk
from edgegait.recognition.decision import Cue
from edgegait.roster.store import Roster

Probe = TypeVar("Probe")
Feature = TypeVar("Feature")


class Matcher(ABC, Generic[Probe]):
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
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

    def weigh(self, probe: Probe) -> Cue | None:
        """Returns None if there is nobody to compare the probe with."""
        self.follow()
        return self._weigh(probe)

    def close(self) -> None:
        """Stop any work in the background, and save what was learnt."""

    @abstractmethod
    def _load(self) -> None: ...

    @abstractmethod
    def _weigh(self, probe: Probe) -> Cue | None: ...


class GaitProbe(NamedTuple):
    features: Sequence[Any]  # of each cycle, as the matcher described it
    scene: Floats  # the background's fingerprint


class GaitMatcher(Matcher[GaitProbe], Generic[Feature]):
    @abstractmethod
    def describe(self, cycle: Cycle) -> Feature: ...

    def traits(self, features: Sequence[Feature]) -> dict[str, Trait]:
        return {}

    def note_passer_by(self, probe: GaitProbe, stranger: float) -> None:
        """Learn about the site from a walk that is a stranger's with this probability."""

    def are_two_people(self, before: GaitProbe, after: GaitProbe) -> bool:
        """Whether two parts of one track are plainly different people's."""
        return False

    def nearest_walk(self, probe: GaitProbe, name: str) -> int | None:
        """The person's stored walk that is most like the probe, if the matcher can tell."""
        return None


def stored_walk(roster: Roster, number: int) -> Walk | None:
    """Returns None if the walk has just been erased."""
    packed = roster.masks(number)
    try:
        return Walk.unpack(packed) if packed else None
    except (BadZipFile, ZlibError, ValueError, KeyError) as error:
        raise StorageError(
            f"{roster.database.path}: walk {number} is damaged; `edgegait forget NAME"
            f" --walk {number}` drops it"
        ) from error
