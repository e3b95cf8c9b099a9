"""Ended visits that the broker has not accepted yet."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import msgspec

from edgegait.errors import StorageError
from edgegait.events import Reason, Visit, scope_of
from edgegait.roster.names import folded
from edgegait.storage.damage import DamagedError
from edgegait.storage.database import SideDatabase

CAPACITY = 10_000
_MIGRATIONS = [
    ["CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, person TEXT, visit TEXT NOT NULL)"]
]
# A row that is not JSON has no device, so it falls to whoever takes the leftovers.
_DEVICE = "CASE WHEN json_valid(visit) THEN json_extract(visit, '$.device') END"
_LISTED = "(SELECT value FROM json_each(?))"
_OURS = f"coalesce({_DEVICE}, '') NOT IN {_LISTED} AND id NOT IN {_LISTED}"
# After a rollback, the first release reads these rows, and it refuses any reason but these.
_FIRST_REASONS = {
    "too few steps",
    "feet out of view",
    "head out of view",
    "too small",
    "too dark",
    "changing light",
    "too few frames",
    "overlapping",
    "too close to call",
    "face and gait disagree",
    "face unclear",
    "roster incomplete",
    "nobody enrolled",
}
_log = logging.getLogger(__name__)


def name_in(visit: Visit) -> str | None:
    """The person whom a visit names, or suggests as the likeliest."""
    return visit.person or (visit.likeliest.person if visit.likeliest else None)


class Outbox:
    """A queue on disk. When it is full, the oldest entries go, and are counted.

    The cameras of one service share the file. Each leaves the visits of the `others` alone.
    """

    def __init__(
        self, folder: Path, capacity: int = CAPACITY, others: Collection[str] = ()
    ) -> None:
        self.dropped = 0
        self._db, self._capacity = SideDatabase(folder / "outbox.db", _MIGRATIONS), capacity
        self._others = json.dumps(list(others))
        self._sent: list[int] = []  # entries that a read-only disk would not let go

    def __len__(self) -> int:
        return int(self._select("count(*)")[0][0])

    def add(self, visit: Visit) -> None:
        with self._db.transaction():
            name = name_in(visit)
            self._db.query(
                "INSERT INTO outbox (person, visit) VALUES (?, ?)",
                name and folded(name),
                _encoded(visit),
            )
            self.dropped += len(
                self._db.query(
                    """DELETE FROM outbox WHERE id IN
                    (SELECT id FROM outbox ORDER BY id DESC LIMIT -1 OFFSET ?) RETURNING id""",
                    self._capacity,
                )
            )

    def oldest(self) -> tuple[int, Visit] | None:
        """An entry that cannot be read is dropped and counted, or it would block the rest."""
        while rows := self._select("id, CAST(visit AS BLOB)"):
            if visit := _decoded(rows[0][1]):
                return rows[0][0], visit
            _log.warning("a visit in %s cannot be read, and is dropped", self._db.path)
            self.remove(rows[0][0])
            self.dropped += 1
        return None

    def check_readable(self) -> None:
        rows = self._db.query("SELECT CAST(visit AS BLOB) FROM outbox")
        if rows and not any(_decoded(text) for (text,) in rows):
            raise StorageError(f"no visit in {self._db.path} can be read")

    def remove(self, entry: int) -> None:
        try:
            self._db.erasing(lambda: self._db.query("DELETE FROM outbox WHERE id = ?", entry))
        except StorageError as error:
            _log.warning("%s", error)
            self._sent.append(entry)

    def forget(self, name: str) -> None:
        erase = "DELETE FROM outbox WHERE person = ?"
        self._db.erasing(lambda: self._db.query(erase, folded(name)))

    def withdraw(self, name: str, scope: str) -> None:
        def without_labels(visit: Visit) -> Visit:
            kept = {key: trait for key, trait in visit.traits.items() if scope_of(key) != scope}
            return replace(visit, traits=kept)

        self._rewrite(name, name, without_labels)

    def rename(self, name: str, new: str) -> None:
        def renamed(visit: Visit) -> Visit:
            likeliest = visit.likeliest and replace(visit.likeliest, person=new)
            return replace(visit, person=visit.person and new, likeliest=likeliest)

        self._rewrite(name, new, renamed)

    def close(self) -> None:
        self._db.close()

    def _rewrite(self, name: str, new: str, change: Callable[[Visit], Visit]) -> None:
        def overwrite() -> None:
            theirs = "SELECT id, CAST(visit AS BLOB) FROM outbox WHERE person = ?"
            update = "UPDATE outbox SET person = ?, visit = ? WHERE id = ?"
            for entry, text in self._db.query(theirs, folded(name)):
                if visit := _decoded(text):
                    self._db.query(update, folded(new), _encoded(change(visit)), entry)
                else:
                    self._db.query("DELETE FROM outbox WHERE id = ?", entry)

        self._db.erasing(overwrite)

    def _select(self, columns: str) -> list[Any]:
        first = f"SELECT {columns} FROM outbox WHERE {_OURS} ORDER BY id LIMIT 1"
        try:
            return self._db.query(first, self._others, json.dumps(self._sent))
        except DamagedError:  # an empty file has taken its place
            self._sent.clear()
            return self._db.query(first, self._others, "[]")


def _encoded(visit: Visit) -> str:
    if visit.reason is None or visit.reason in _FIRST_REASONS:
        return visit.to_json()
    return replace(visit, reason="too close to call").to_json(later_reason=visit.reason)


def _decoded(text: bytes | None) -> Visit | None:
    try:
        fields = msgspec.json.decode(text or b"", type=dict[str, Any])
        if fields.get("later_reason") in get_args(Reason):
            fields["reason"] = fields["later_reason"]
        return msgspec.convert(fields, Visit)
    except (msgspec.MsgspecError, ValueError):
        return None
