"""People as whole records, which a fleet hands to its doors."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from msgspec import Struct

from edgegait.roster.editing import EditableRoster
from edgegait.roster.names import clean_name, folded
from edgegait.roster.records import NewWalk, Photo


class Record(Struct):
    name: str
    until: str | None
    consents: dict[str, str]
    walks: list[NewWalk]
    photos: list[Photo] = []
    answers: dict[str, str] = {}
    groups: list[str] = []


class SharedRoster(EditableRoster):
    def digests(self) -> dict[str, str]:
        """By uid, something that changes whenever the person's record does."""
        uids = {name: uid for uid, name in self.names().items()}
        return {
            uids[p.name]: hashlib.sha256(repr(p).encode()).hexdigest()[:16]
            for p in self.people()
            if p.name in uids
        }

    def enrolments(self) -> dict[str, tuple[int, int]]:
        """By uid, the numbers of the latest walk and photo. Only an enrolment raises them."""
        rows = self.database.query(
            """SELECT uid,
            (SELECT coalesce(max(id), 0) FROM walks WHERE person = people.id AND expires IS NULL),
            (SELECT coalesce(max(id), 0) FROM photos WHERE person = people.id) FROM people"""
        )
        return {uid: (walk, photo) for uid, walk, photo in rows}

    def record(self, uid: str) -> Record | None:
        query = self.database.query
        for person, name, until in query("SELECT id, name, until FROM people WHERE uid = ?", uid):
            walks = query(
                """SELECT camera, source, cycles, masks, enrolled, environment FROM walks
                WHERE person = ? AND expires IS NULL""",
                person,
            )
            consents = query("SELECT scope, given FROM consents WHERE person = ?", person)
            photos = query("SELECT model, vector FROM photos WHERE person = ?", person)
            answers = query("SELECT question, answer FROM answers WHERE person = ?", person)
            return Record(
                name,
                until,
                dict(consents),
                [NewWalk(*row) for row in walks],
                [Photo(*row) for row in photos],
                dict(answers),
                self.groups(name),
            )
        return None

    def adopted(self) -> dict[str, str]:
        """The digests of the records that came from the fleet."""
        return dict(
            self.database.query("SELECT uid, fleet_digest FROM people WHERE fleet_digest NOTNULL")
        )

    def adopt(self, uid: str, digest: str, record: Record) -> None:
        """Take the fleet's record. Walks and photos enrolled here under the same name stay."""
        query, key = self.database.query, folded(record.name)
        with self.database.transaction():
            if uid in self.forgotten():
                return
            if (known_as := self.names().get(uid, record.name)) != record.name:
                if self.uid(record.name) not in (None, uid):
                    self._make_way(record.name, known_as)
                self.rename(known_as, record.name)
            query(
                "INSERT OR IGNORE INTO people (name, folded) VALUES (?, ?)",
                clean_name(record.name),
                key,
            )
            query(
                "UPDATE people SET uid = ?, fleet_digest = ?, until = ? WHERE folded = ?",
                uid,
                digest,
                record.until,
                key,
            )
            person = self._id(record.name)
            for table in "walks", "photos":
                query(f"DELETE FROM {table} WHERE person = ? AND from_fleet", person)
            for table in "consents", "answers":
                query(f"DELETE FROM {table} WHERE person = ?", person)
            self.set_groups(record.name, record.groups)
            for answer in record.answers.items():
                query(
                    "INSERT INTO answers (person, question, answer) VALUES (?, ?, ?)",
                    person,
                    *answer,
                )
            for photo in record.photos:
                self.add_photo(person, photo, from_fleet=True)
            for consent in record.consents.items():
                query(
                    "INSERT INTO consents (person, scope, given) VALUES (?, ?, ?)", person, *consent
                )
            for walk in record.walks:
                self.add_walk(person, walk, from_fleet=True)

    def _make_way(self, name: str, heir: str) -> None:
        """Free a name that the fleet has given to `heir`."""
        if self.is_adopted(name):  # The fleet has renamed them too, and their record follows.
            self.rename(name, str(self.uid(name)))
        else:
            self.merge(name, heir)

    def forgotten(self) -> set[str]:
        return {uid for (uid,) in self.database.query("SELECT uid FROM forgotten")}

    def block(self, uids: Iterable[str]) -> None:
        """Keep these people from being adopted. The caller must first erase any who are here."""
        with self.database.transaction():
            for uid in set(uids) - self.forgotten():
                self.database.query("INSERT INTO forgotten (uid) VALUES (?)", uid)

    def unblock(self, uid: str) -> None:
        self.database.query("DELETE FROM forgotten WHERE uid = ?", uid)
