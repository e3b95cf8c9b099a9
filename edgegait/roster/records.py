"""What the roster holds, and the tables that hold it."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date

STORED = "<f2"  # the type of a vector's numbers
MARKERS = "markers"  # the environment of a walk that was captured, not filmed
MIGRATIONS = [
    [],  # The first released version is 2.
    [
        """CREATE TABLE people (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL, folded TEXT NOT NULL UNIQUE, until TEXT,
            uid TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(8)))), fleet_digest TEXT)""",
        "CREATE TABLE forgotten (uid TEXT PRIMARY KEY)",
        """CREATE TABLE consents (
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
            scope TEXT NOT NULL, given TEXT NOT NULL, PRIMARY KEY (person, scope))""",
        """CREATE TABLE walks (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
            enrolled TEXT NOT NULL, camera TEXT NOT NULL, source TEXT NOT NULL,
            cycles INTEGER NOT NULL, from_fleet INTEGER NOT NULL, masks BLOB NOT NULL,
            environment TEXT NOT NULL DEFAULT 'air', expires TEXT)""",
        "CREATE INDEX walks_by_person ON walks (person)",
        """CREATE TABLE vectors (
            walk INTEGER NOT NULL REFERENCES walks ON DELETE CASCADE,
            model TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (walk, model))""",
        """CREATE TABLE photos (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
            model TEXT NOT NULL, vector BLOB NOT NULL, from_fleet INTEGER NOT NULL)""",
        "CREATE INDEX photos_by_person ON photos (person)",
        """CREATE TABLE answers (
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
            question TEXT NOT NULL, answer TEXT NOT NULL, PRIMARY KEY (person, question))""",
    ],
    [
        """CREATE TABLE IF NOT EXISTS memberships (
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
            name TEXT NOT NULL, PRIMARY KEY (person, name))""",
        """CREATE TABLE IF NOT EXISTS lessons (
            visit TEXT NOT NULL, walk INTEGER UNIQUE REFERENCES walks ON DELETE CASCADE,
            photo INTEGER UNIQUE REFERENCES photos ON DELETE CASCADE)""",
    ],
]


@dataclass(frozen=True)
class NewWalk:
    camera: str
    source: str
    cycles: int
    masks: bytes
    enrolled: str = field(default_factory=lambda: date.today().isoformat())
    environment: str = "air"


@dataclass(frozen=True)
class Photo:
    """Only the vector is kept, and only the model that made it can use it."""

    model: str
    vector: bytes


@dataclass(frozen=True)
class StoredWalk:
    id: int
    enrolled: str
    camera: str
    source: str
    cycles: int
    environment: str


@dataclass(frozen=True)
class LearntWalk:
    """A walk that a face or the owner vouched for."""

    id: int
    learnt: str
    camera: str
    until: str


@dataclass(frozen=True)
class Person:
    name: str
    consents: dict[str, str]  # scope: the date it was given
    until: str | None  # the last day of consent
    walks: list[StoredWalk]
    photos: dict[int, str]  # id: the face model that read it
    answers: dict[str, str]  # the custom labels that they gave about themselves
    # It is left out of the repr, which a fleet hashes, since it stays at its door.
    wardrobe: list[LearntWalk] = field(repr=False)
    groups: list[str] = field(default_factory=list)
