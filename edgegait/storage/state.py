"""Small facts that must outlast a restart. None of them names a person."""

from __future__ import annotations

import json
import logging
from pathlib import Path
from typing import Any

from edgegait.errors import StorageError
from edgegait.storage.database import Database

_MIGRATIONS = [["CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)"]]
_log = logging.getLogger(__name__)


class StateStore:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / "notes.db", _MIGRATIONS)

    def get(self, key: str, default: Any = None) -> Any:
        rows = self.database.query("SELECT value FROM notes WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else default

    def under(self, prefix: str) -> dict[str, Any]:
        rows = self.database.query("SELECT key, value FROM notes WHERE instr(key, ?) = 1", prefix)
        return {key.removeprefix(prefix): json.loads(value) for key, value in rows}

    def set(self, key: str, value: object) -> None:
        if self.get(key) != value:  # spares the card
            self.database.query(
                "REPLACE INTO notes (key, value) VALUES (?, ?)", key, json.dumps(value)
            )

    def set_if_possible(self, key: str, value: object) -> None:
        """For what matters less than carrying on with a full disk."""
        try:
            self.set(key, value)
        except StorageError as error:
            _log.warning("%s", error)

    def close(self) -> None:
        self.database.close()
