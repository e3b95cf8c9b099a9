"""The roster's SQLite file."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from datetime import date
from pathlib import Path

from edgegait.database import Database
from edgegait.errors import InputError

SCOPES = ("identity", "health", "appearance", "custom")
LONGEST_NAME = 100
_MIGRATIONS = [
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
            cycles INTEGER NOT NULL, from_fleet INTEGER NOT NULL, masks BLOB NOT NULL)""",
        "CREATE INDEX walks_by_person ON walks (person)",
        """CREATE TABLE vectors (
            walk INTEGER NOT NULL REFERENCES walks ON DELETE CASCADE,
            model TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (walk, model))""",
    ]
]


@dataclass(frozen=True)
class NewWalk:
    camera: str
    source: str
    cycles: int
    masks: bytes
    enrolled: str = field(default_factory=lambda: date.today().isoformat())


@dataclass(frozen=True)
class StoredWalk:
    id: int
    enrolled: str
    camera: str
    source: str
    cycles: int


@dataclass(frozen=True)
class Person:
    name: str
    consents: dict[str, str]  # scope: the date it was given
    until: str | None  # the last day of consent
    walks: list[StoredWalk]


def clean_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    # Persian and Indic names need the two joiners; other invisible characters would deceive.
    hidden = any(unicodedata.category(c)[0] == "C" for c in name if c not in "\u200c\u200d")
    if hidden or not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"a name must be 1 to {LONGEST_NAME} visible characters")
    return name


def folded(name: str) -> str:
    """Names that differ only in letter case or spacing are one person's."""
    return clean_name(name).casefold()


def scopes_of(text: str) -> list[str]:
    scopes = text.lower().replace(",", " ").split()
    if "identity" not in scopes or not set(scopes) <= set(SCOPES):
        raise InputError(f"--consent must list identity, and may add {', '.join(SCOPES[1:])}")
    return scopes


class Roster:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / "roster.db", _MIGRATIONS)

    def revision(self) -> int:
        """A number that changes when another process or `Roster` changes the file."""
        return int(self.database.query("PRAGMA data_version")[0][0])

    def enrol(
        self,
        name: str,
        scopes: Iterable[str],
        walks: Iterable[NewWalk],
        *,
        until: date | None = None,
        replace: bool = False,
    ) -> int:
        """Add walks and consent, all or nothing. Returns how many of the walks were new."""
        today, query = date.today().isoformat(), self.database.query
        with self.database.transaction():
            query(
                "INSERT OR IGNORE INTO people (name, folded) VALUES (?, ?)",
                clean_name(name),
                folded(name),
            )
            person = self._id(name)
            if replace:
                query("DELETE FROM walks WHERE person = ?", person)
                query("DELETE FROM consents WHERE person = ?", person)
            query(  # consent given afresh outlasts one that has lapsed
                "UPDATE people SET until = ? WHERE id = ? AND (? OR until < ?)",
                until and until.isoformat(),
                person,
                bool(until or replace),
                today,
            )
            for scope in scopes:
                query(
                    "INSERT OR IGNORE INTO consents (person, scope, given) VALUES (?, ?, ?)",
                    person,
                    scope,
                    today,
                )
            return sum(self.add_walk(person, walk) for walk in walks)

    def add_walk(self, person: int, walk: NewWalk, *, from_fleet: bool = False) -> bool:
        """False if the person has this very walk already."""
        if self.database.query(
            "SELECT 1 FROM walks WHERE person = ? AND masks = ?", person, walk.masks
        ):
            return False
        self.database.query(
            """INSERT INTO walks (person, from_fleet, camera, source, cycles, masks, enrolled)
            VALUES (?, ?, ?, ?, ?, ?, ?)""",
            person,
            from_fleet,
            *astuple(walk),
        )
        return True

    def forget(self, name: str) -> None:
        """Only a random number stays, by which no copy of the roster can bring them back."""
        with self.database.transaction():
            person = self._id(name)
            self.database.query(
                "REPLACE INTO forgotten (uid) SELECT uid FROM people WHERE id = ?", person
            )
            self.database.query("DELETE FROM people WHERE id = ?", person)

    def names(self) -> dict[str, str]:
        """By uid, which is the same at every door of a fleet."""
        return dict(self.database.query("SELECT uid, name FROM people"))

    def drop_walk(self, name: str, walk: int) -> None:
        with self.database.transaction():
            owned = [
                row[0]
                for row in self.database.query(
                    "SELECT id FROM walks WHERE person = ?", self._id(name)
                )
            ]
            if walk not in owned:
                raise InputError(f"{name} has no walk {walk}; `edgegait people --walks` lists them")
            self.database.query("DELETE FROM walks WHERE id = ?", walk)

    def lapsed(self) -> list[str]:
        """The people whose consent has ended."""
        rows = self.database.query(
            "SELECT name FROM people WHERE until < ?", date.today().isoformat()
        )
        return [name for (name,) in rows]

    def people(self) -> list[Person]:
        query = self.database.query
        walks = "SELECT id, enrolled, camera, source, cycles FROM walks WHERE person = ?"
        return [
            Person(
                name,
                dict(
                    query(
                        "SELECT scope, given FROM consents WHERE person = ? ORDER BY rowid", person
                    )
                ),
                until,
                [StoredWalk(*row) for row in query(walks, person)],
            )
            for person, name, until in query("SELECT id, name, until FROM people ORDER BY folded")
        ]

    def vectors(self, model: str) -> list[tuple[int, str, bytes | None]]:
        """(walk, name, vector) for everyone who consents; None where this model has made none."""
        return self.database.query(
            """SELECT walks.id, name, vector FROM people JOIN walks ON person = people.id
            LEFT JOIN vectors ON walk = walks.id AND model = ?
            WHERE until IS NULL OR until >= ? ORDER BY people.id""",
            model,
            date.today().isoformat(),
        )

    def masks(self, walk: int) -> bytes | None:
        rows = self.database.query("SELECT masks FROM walks WHERE id = ?", walk)
        return rows[0][0] if rows else None

    def keep_vectors(self, model: str, vectors: dict[int, bytes]) -> None:
        with self.database.transaction():
            for walk, vector in vectors.items():  # a walk may have been erased meanwhile
                self.database.query(
                    "REPLACE INTO vectors (walk, model, vector) SELECT id, ?, ? FROM walks WHERE"
                    " id = ?",
                    model,
                    vector,
                    walk,
                )

    def close(self) -> None:
        self.database.close()

    def _id(self, name: str) -> int:
        rows = self.database.query("SELECT id FROM people WHERE folded = ?", folded(name))
        if not rows:
            raise InputError(f"nobody called {name} is enrolled")
        return int(rows[0][0])
