"""What the history holds, and the tables that hold it. People appear only by their uid."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from edgegait.config import CameraSide
from edgegait.errors import InputError
from edgegait.events import Direction, Visit

Way = Literal["arrived", "left"]
MIGRATIONS = [
    [
        # `status` and `person` follow the owner's answer. `guess` is whom the door named or
        # thought likeliest, and `message` is the rest of what the door said.
        """CREATE TABLE visits (
            id TEXT NOT NULL UNIQUE, at REAL NOT NULL, way TEXT, status TEXT NOT NULL, person TEXT,
            taught INTEGER NOT NULL DEFAULT 0, guess TEXT, message TEXT NOT NULL)""",
        "CREATE INDEX visits_by_time ON visits (at)",
        "CREATE INDEX visits_by_person ON visits (person, at)",
        "CREATE INDEX visits_by_way ON visits (person, way, at) WHERE way NOTNULL",
        "CREATE INDEX visits_by_guess ON visits (guess)",
        """CREATE TABLE evidence (
            visit TEXT PRIMARY KEY REFERENCES visits (id) ON DELETE CASCADE,
            at REAL NOT NULL, size INTEGER NOT NULL, gait_model TEXT, embedding BLOB,
            picture BLOB, walk BLOB, photo BLOB)""",
        "CREATE INDEX evidence_by_time ON evidence (at, size, visit)",
        """CREATE TABLE strides (
            visit TEXT PRIMARY KEY, person TEXT NOT NULL, at REAL NOT NULL,
            cadence REAL NOT NULL, pace REAL, unit TEXT, symmetry REAL)""",
        "CREATE INDEX strides_by_person ON strides (person, at)",
        "CREATE INDEX strides_by_time ON strides (at)",
        # The consents that the rows above rest on, so that a withdrawal is quick to notice.
        "CREATE TABLE reliances (person TEXT, scope TEXT, PRIMARY KEY (person, scope))",
    ]
]


@dataclass(frozen=True, kw_only=True)
class PastVisit(Visit):
    way: Way | None = None
    taught: bool = False  # The owner gave its status and name.
    reviewable: bool = False  # What teaching needs is still kept.


class Stride(NamedTuple):
    """How someone walked on one visit."""

    at: float
    cadence: float
    pace: float | None
    unit: str | None  # of the pace
    symmetry: float | None


@dataclass(frozen=True)
class Whereabouts:
    """Times are in UTC. Visits can be missed, so `presence` is only as fresh as `since`."""

    presence: Literal["home", "away", "unknown"]
    since: str | None
    last_arrived: str | None
    last_left: str | None


def way_of(direction: Direction, side: CameraSide | None) -> Way | None:
    if not side or direction not in ("approaching", "leaving"):
        return None
    return "arrived" if (direction == "approaching") == (side == "outside") else "left"


def seconds_of(stamp: str | None) -> float:
    """A visit's time, as Unix time."""
    try:
        return datetime.fromisoformat((stamp or "").replace("Z", "+00:00")).timestamp()
    except ValueError as error:
        raise InputError("the visit has no time") from error
