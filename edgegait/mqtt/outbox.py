"""Ended visits that the broker has not accepted yet."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import msgspec

from edgegait.events import Visit, scope_of
from edgegait.roster.names import folded
from edgegait.storage.database import Database

CAPACITY = 10_000
_MIGRATIONS = [
    ["CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, person TEXT, visit TEXT NOT NULL)"]
]


class Outbox:
    """A queue on disk. When it is full, the oldest entries go, and are counted."""

    def __init__(self, folder: Path, capacity: int = CAPACITY) -> None:
        self.dropped = 0
        self._db, self._capacity = Database(folder / "outbox.db", _MIGRATIONS), capacity

    def __len__(self) -> int:
        return int(self._db.query("SELECT count(*) FROM outbox")[0][0])

    def add(self, visit: Visit) -> None:
        with self._db.transaction():
            person = visit.person and folded(visit.person)
            self._db.query(
                "INSERT INTO outbox (person, visit) VALUES (?, ?)", person, visit.to_json()
            )
            excess = max(len(self) - self._capacity, 0)
            self._db.query(
                "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox ORDER BY id LIMIT ?)", excess
            )
            self.dropped += excess

    def oldest(self) -> tuple[int, Visit] | None:
        rows = self._db.query("SELECT id, visit FROM outbox ORDER BY id LIMIT 1")
        return (rows[0][0], msgspec.json.decode(rows[0][1], type=Visit)) if rows else None

    def remove(self, entry: int) -> None:
        self._db.query("DELETE FROM outbox WHERE id = ?", entry)

    def forget(self, name: str) -> None:
        self._db.query("DELETE FROM outbox WHERE person = ?", folded(name))

    def withdraw(self, name: str, scope: str) -> None:
        with self._db.transaction():
            rows = self._db.query("SELECT id, visit FROM outbox WHERE person = ?", folded(name))
            for entry, text in rows:
                visit = msgspec.json.decode(text, type=Visit)
                traits = {key: t for key, t in visit.traits.items() if scope_of(key) != scope}
                text = replace(visit, traits=traits).to_json()
                self._db.query("UPDATE outbox SET visit = ? WHERE id = ?", text, entry)

    def close(self) -> None:
        self._db.close()
