"""The roster's SQLite file."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from edgegait.database import Database
from edgegait.errors import InputError

SCOPES = ("identity", "health", "appearance", "custom")
LONGEST_NAME = 100
_MIGRATIONS = [
    [
        """CREATE TABLE people (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL, folded TEXT NOT NULL UNIQUE, until TEXT)""",
        """CREATE TABLE consents (
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
            scope TEXT NOT NULL, given TEXT NOT NULL, PRIMARY KEY (person, scope))""",
        """CREATE TABLE walks (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
            enrolled TEXT NOT NULL, camera TEXT NOT NULL, source TEXT NOT NULL,
            cycles INTEGER NOT NULL, masks BLOB NOT NULL)""",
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


class Roster:
    def __init__(self, folder: Path) -> None:
        self._db = Database(folder / "roster.db", _MIGRATIONS)
        self.path = self._db.path

    def revision(self) -> int:
        """A number that changes when another process or `Roster` changes the file."""
        return int(self._db.query("PRAGMA data_version")[0][0])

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
        today, query, added = date.today().isoformat(), self._db.query, 0
        with self._db.transaction():
            query(
                "INSERT OR IGNORE INTO people (name, folded) VALUES (?, ?)",
                clean_name(name),
                folded(name),
            )
            person = self._id(name)
            if replace:
                query("DELETE FROM walks WHERE person = ?", person)
                query("DELETE FROM consents WHERE person = ?", person)
            if until:
                query("UPDATE people SET until = ? WHERE id = ?", until.isoformat(), person)
            for scope in scopes:
                query("INSERT OR IGNORE INTO consents VALUES (?, ?, ?)", person, scope, today)
            for walk in walks:
                if not query(
                    "SELECT 1 FROM walks WHERE person = ? AND masks = ?", person, walk.masks
                ):
                    row = person, today, walk.camera, walk.source, walk.cycles, walk.masks
                    query("INSERT INTO walks VALUES (NULL, ?, ?, ?, ?, ?, ?)", *row)
                    added += 1
        return added

    def forget(self, name: str) -> None:
        with self._db.transaction():
            self._db.query("DELETE FROM people WHERE id = ?", self._id(name))

    def drop_walk(self, name: str, walk: int) -> None:
        with self._db.transaction():
            owned = [
                row[0]
                for row in self._db.query("SELECT id FROM walks WHERE person = ?", self._id(name))
            ]
            if walk not in owned:
                raise InputError(f"{name} has no walk {walk}; `edgegait people --walks` lists them")
            self._db.query("DELETE FROM walks WHERE id = ?", walk)

    def lapsed(self) -> list[str]:
        """The people whose consent has ended."""
        rows = self._db.query("SELECT name FROM people WHERE until < ?", date.today().isoformat())
        return [name for (name,) in rows]

    def people(self) -> list[Person]:
        query = self._db.query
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
        return self._db.query(
            """SELECT walks.id, name, vector FROM people JOIN walks ON person = people.id
            LEFT JOIN vectors ON walk = walks.id AND model = ?
            WHERE until IS NULL OR until >= ? ORDER BY people.id""",
            model,
            date.today().isoformat(),
        )

    def masks(self, walk: int) -> bytes | None:
        rows = self._db.query("SELECT masks FROM walks WHERE id = ?", walk)
        return rows[0][0] if rows else None

    def keep_vectors(self, model: str, vectors: dict[int, bytes]) -> None:
        with self._db.transaction():
            for walk, vector in vectors.items():  # a walk may have been erased meanwhile
                self._db.query(
                    "REPLACE INTO vectors SELECT id, ?, ? FROM walks WHERE id = ?",
                    model,
                    vector,
                    walk,
                )

    def close(self) -> None:
        self._db.close()

    def _id(self, name: str) -> int:
        rows = self._db.query("SELECT id FROM people WHERE folded = ?", folded(name))
        if not rows:
            raise InputError(f"nobody called {name} is enrolled")
        return int(rows[0][0])
