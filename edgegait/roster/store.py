"""The roster's SQLite file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import astuple
from datetime import date, timedelta
from pathlib import Path

from edgegait.errors import InputError
from edgegait.roster.names import clean_name, folded
from edgegait.roster.records import (
    MARKERS,
    MIGRATIONS,
    LearntWalk,
    NewWalk,
    Person,
    Photo,
    StoredWalk,
)
from edgegait.storage.database import Database

MOST_LEARNT_WALKS = 12
_CONSENTING = "(until IS NULL OR until >= ?)"


class Roster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = Database(folder / "roster.db", MIGRATIONS)

    def revision(self) -> object:
        """It changes when another process or `Roster` changes the file, and when a day ends."""
        return self.database.query("PRAGMA data_version")[0], date.today()

    def enrol(
        self,
        name: str,
        scopes: Iterable[str],
        walks: Iterable[NewWalk],
        photos: Iterable[Photo] = (),
        *,
        until: date | None = None,
        replace: bool = False,
    ) -> int:
        """Add walks, photos and consent, all or nothing. Returns how many of the walks were new."""
        today, query = _today(), self.database.query
        with self.database.transaction():
            query(
                "INSERT OR IGNORE INTO people (name, folded) VALUES (?, ?)",
                clean_name(name),
                folded(name),
            )
            person = self._id(name)
            if replace:
                for table in "walks", "photos", "answers", "consents":
                    query(f"DELETE FROM {table} WHERE person = ?", person)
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
            for photo in photos:
                self.add_photo(person, photo)
            return sum(self.add_walk(person, walk) for walk in walks)

    def add_walk(
        self, person: int, walk: NewWalk, *, from_fleet: bool = False, expires: str | None = None
    ) -> bool:
        """False if the person has this very walk already."""
        if self.database.query(
            "SELECT 1 FROM walks WHERE person = ? AND masks = ?", person, walk.masks
        ):
            return False
        self.database.query(
            """INSERT INTO walks
            (person, from_fleet, expires, camera, source, cycles, masks, enrolled, environment)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            person,
            from_fleet,
            expires,
            *astuple(walk),
        )
        return True

    def add_photo(self, person: int, photo: Photo, *, from_fleet: bool = False) -> None:
        query = self.database.query
        if not query("SELECT 1 FROM photos WHERE person = ? AND vector = ?", person, photo.vector):
            insert = "INSERT INTO photos (person, from_fleet, model, vector) VALUES (?, ?, ?, ?)"
            query(insert, person, from_fleet, *astuple(photo))

    def learn(self, name: str, walk: NewWalk, days: int) -> None:
        """Keep a walk for so many days, today included. It displaces only learnt walks."""
        with self.database.transaction():
            person = self._id(name)
            self.add_walk(person, walk, expires=_last_of(days))
            self.database.query(
                """DELETE FROM walks WHERE id IN (SELECT id FROM walks
                WHERE person = ? AND expires NOTNULL
                ORDER BY expires DESC, id DESC LIMIT -1 OFFSET ?)""",
                person,
                MOST_LEARNT_WALKS,
            )

    def renew(self, walk: int, days: int) -> None:
        """Keep a learnt walk for so many days from today."""
        self.database.query(
            "UPDATE walks SET expires = ? WHERE id = ? AND expires < ?",
            _last_of(days),
            walk,
            _last_of(days),
        )

    def unlearn_expired(self) -> None:
        expired = "DELETE FROM walks WHERE expires < ?"
        self.database.erasing(lambda: self.database.query(expired, _today()))

    def scopes(self, name: str) -> set[str]:
        given = "SELECT scope FROM consents JOIN people ON person = id WHERE folded = ?"
        return {
            row[0]
            for row in self.database.query(f"{given} AND {_CONSENTING}", folded(name), _today())
        }

    def withdraw(self, name: str, scope: str) -> None:
        def erase() -> None:
            person = self._id(name)
            self.database.query(
                "DELETE FROM consents WHERE person = ? AND scope = ?", person, scope
            )
            if scope == "custom":
                self.database.query("DELETE FROM answers WHERE person = ?", person)

        self.database.erasing(erase)

    def set_answers(self, question: str, answers: Mapping[str, str]) -> None:
        """`answers` is by name, and takes the place of all earlier ones."""
        with self.database.transaction():
            self.database.query("DELETE FROM answers WHERE question = ?", question)
            for name, answer in answers.items():
                insert = "INSERT INTO answers (person, question, answer) VALUES (?, ?, ?)"
                self.database.query(insert, self._id(name), question, answer)

    def answers(self) -> list[tuple[str, str, str]]:
        """(question, name, answer) for everyone who consents."""
        return self.database.query(
            f"""SELECT question, name, answer FROM answers JOIN people ON person = id
            WHERE {_CONSENTING}""",
            _today(),
        )

    def forget(self, name: str) -> None:
        """Only a random number stays, by which no copy of the roster can bring them back."""

        def erase() -> None:
            # The deletion comes first, so that the new row finds room on a full disk.
            delete = "DELETE FROM people WHERE id = ? RETURNING uid"
            ((uid,),) = self.database.query(delete, self._id(name))
            self.database.query("REPLACE INTO forgotten (uid) VALUES (?)", uid)

        self.database.erasing(erase)

    def names(self) -> dict[str, str]:
        """By uid, which is the same at every door of a fleet."""
        return dict(self.database.query("SELECT uid, name FROM people"))

    def uid(self, name: str) -> str | None:
        rows = self.database.query("SELECT uid FROM people WHERE folded = ?", folded(name))
        return rows[0][0] if rows else None

    def consenting_names(self) -> dict[str, str]:
        """By uid."""
        select = f"SELECT uid, name FROM people WHERE {_CONSENTING} ORDER BY folded"
        return dict(self.database.query(select, _today()))

    def consents(self) -> set[tuple[str, str]]:
        """(uid, scope) of every consent on record, even one whose last day has passed."""
        return set(
            self.database.query("SELECT uid, scope FROM consents JOIN people ON person = id")
        )

    def groups(self, name: str) -> list[str]:
        select = """SELECT memberships.name FROM memberships JOIN people ON person = id
            WHERE folded = ? ORDER BY 1"""
        return [group for (group,) in self.database.query(select, folded(name))]

    def drop_walk(self, name: str, walk: int) -> None:
        def erase() -> None:
            owned = [
                row[0]
                for row in self.database.query(
                    "SELECT id FROM walks WHERE person = ?", self._id(name)
                )
            ]
            if walk not in owned:
                raise InputError(f"{name} has no walk {walk}; `edgegait people --walks` lists them")
            self.database.query("DELETE FROM walks WHERE id = ?", walk)

        self.database.erasing(erase)

    def lapsed(self) -> list[str]:
        """The people whose consent has ended."""
        rows = self.database.query("SELECT name FROM people WHERE until < ?", _today())
        return [name for (name,) in rows]

    def people(self) -> list[Person]:
        return self._people("SELECT id, name, until FROM people ORDER BY folded")

    def person(self, name: str) -> Person:
        return self._people("SELECT id, name, until FROM people WHERE id = ?", self._id(name))[0]

    def _people(self, chosen: str, *parameters: object) -> list[Person]:
        query = self.database.query
        consents = "SELECT scope, given FROM consents WHERE person = ? ORDER BY rowid"
        walks = """SELECT id, enrolled, camera, source, cycles, environment FROM walks
            WHERE person = ? AND expires IS NULL"""
        wardrobe = """SELECT id, enrolled, camera, expires FROM walks
            WHERE person = ? AND expires >= ?"""
        return [
            Person(
                name,
                dict(query(consents, person)),
                until,
                [StoredWalk(*row) for row in query(walks, person)],
                dict(query("SELECT id, model FROM photos WHERE person = ?", person)),
                dict(query("SELECT question, answer FROM answers WHERE person = ?", person)),
                [LearntWalk(*row) for row in query(wardrobe, person, _today())],
                self.groups(name),
            )
            for person, name, until in query(chosen, *parameters)
        ]

    def consenting(self) -> set[str]:
        return set(self.consenting_names().values())

    def count(self) -> int:
        """How many people consent."""
        return int(
            self.database.query(f"SELECT count(*) FROM people WHERE {_CONSENTING}", _today())[0][0]
        )

    def vectors(self, model: str, environment: str = "air") -> list[tuple[int, str, bytes | None]]:
        """(walk, name, vector) for everyone who consents; None where this model has made none."""
        return self.database.query(
            f"""SELECT walks.id, name, vector FROM people JOIN walks ON person = people.id
            LEFT JOIN vectors ON walk = walks.id AND model = ?
            WHERE {_CONSENTING} AND environment = ? AND (expires IS NULL OR expires >= ?)
            ORDER BY people.id""",
            model,
            _today(),
            environment,
            _today(),
        )

    def photos(self, model: str) -> list[tuple[str, bytes]]:
        """(name, vector) for everyone who consents."""
        return self.database.query(
            f"""SELECT name, vector FROM people JOIN photos ON person = people.id
            WHERE model = ? AND {_CONSENTING} ORDER BY people.id""",
            model,
            _today(),
        )

    def enrolled_masks(self, name: str, most: int) -> list[bytes]:
        """Of the person's latest enrolled walks."""
        rows = self.database.query(
            """SELECT masks FROM walks JOIN people ON person = people.id
            WHERE folded = ? AND expires IS NULL AND environment != ?
            ORDER BY walks.id DESC LIMIT ?""",
            folded(name),
            MARKERS,
            most,
        )
        return [masks for (masks,) in rows]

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


def _last_of(days: int) -> str:
    return (date.today() + timedelta(days - 1)).isoformat()


def _today() -> str:
    return date.today().isoformat()
