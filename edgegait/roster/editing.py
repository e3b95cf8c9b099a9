"""Changes to people who are already enrolled."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date

from edgegait.errors import InputError
from edgegait.roster.names import clean_name, folded
from edgegait.roster.records import NewWalk, Photo
from edgegait.roster.store import Roster

_MOST_GROUPS, _MOST_TAUGHT_PHOTOS = 16, 5


class EditableRoster(Roster):
    def rename(self, name: str, new: str) -> None:
        def overwrite() -> None:
            if self.uid(new) not in (None, self.uid(name)):
                raise InputError(f"{new} is enrolled already; merge them if they are one person")
            update = "UPDATE people SET name = ?, folded = ? WHERE id = ?"
            self.database.query(update, clean_name(new), folded(new), self._id(name))

        self.database.erasing(overwrite)

    def merge(self, name: str, into: str) -> None:
        """`into` gains the walks, photos and groups, and keeps its own consent."""
        with self.database.transaction():
            old, new = self._id(name), self._id(into)
            for table in "walks", "photos", "memberships":
                update = f"UPDATE OR IGNORE {table} SET person = ? WHERE person = ?"
                self.database.query(update, new, old)
            self.forget(name)

    def set_until(self, name: str, until: date | None) -> None:
        update = "UPDATE people SET until = ? WHERE id = ?"
        self.database.query(update, until and until.isoformat(), self._id(name))

    def set_groups(self, name: str, groups: Iterable[str]) -> None:
        if len(chosen := set(map(folded, groups))) > _MOST_GROUPS:
            raise InputError(f"a person can be in {_MOST_GROUPS} groups at most")
        with self.database.transaction():
            person = self._id(name)
            self.database.query("DELETE FROM memberships WHERE person = ?", person)
            for group in chosen:
                self.database.query("INSERT INTO memberships VALUES (?, ?)", person, group)

    def drop_photo(self, name: str, photo: int) -> None:
        def erase() -> None:
            delete = "DELETE FROM photos WHERE id = ? AND person = ? RETURNING 1"
            if not self.database.query(delete, photo, self._id(name)):
                raise InputError(f"{name} has no photo {photo}")

        self.database.erasing(erase)

    def vectors_of_photos(self, name: str) -> list[Photo]:
        select = "SELECT model, vector FROM photos WHERE person = ?"
        return [Photo(*row) for row in self.database.query(select, self._id(name))]

    def is_adopted(self, name: str) -> bool:
        """Whether the record came from a fleet, whose next change would overwrite any made here."""
        select = "SELECT fleet_digest FROM people WHERE id = ?"
        return bool(self.database.query(select, self._id(name))[0][0])

    def teach(
        self, visit: str, name: str, walk: NewWalk | None, photo: Photo | None, days: int
    ) -> None:
        """Add a visit's walk and face to the person, in a way that `unteach` can take back."""
        query = self.database.query
        with self.database.transaction():
            person = self._id(name)
            if walk:
                self.learn(name, walk, days)
                query(
                    """INSERT INTO lessons (visit, walk) SELECT ?, id FROM walks
                    WHERE person = ? AND masks = ? AND expires NOTNULL""",
                    *(visit, person, walk.masks),
                )
            if photo and photo not in self.vectors_of_photos(name):
                self.add_photo(person, photo)
                query("INSERT INTO lessons (visit, photo) VALUES (?, last_insert_rowid())", visit)
                query(
                    """DELETE FROM photos WHERE id IN (SELECT id FROM photos JOIN lessons
                    ON photo = id WHERE person = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
                    *(person, _MOST_TAUGHT_PHOTOS),
                )

    def unteach(self, visit: str, walk: NewWalk | None = None) -> None:
        """Given the visit's `walk`, also drop a copy that the door learnt by itself."""
        query = self.database.query
        with self.database.transaction():
            for kind in "walk", "photo":
                taught = f"SELECT {kind} FROM lessons WHERE visit = ?"
                query(f"DELETE FROM {kind}s WHERE id IN ({taught})", visit)
            if walk:
                query("DELETE FROM walks WHERE expires NOTNULL AND masks = ?", walk.masks)
