"""Small facts that must outlast a restart. None of them names a person."""

from __future__ import annotations

import json
import logging
from pathlib import Path
from typing import Any

from edgegait.errors import StorageError
from edgegait.storage.damage import DamagedError
from edgegait.storage.database import Database, SideDatabase

_MIGRATIONS = [["CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)"]]
_log = logging.getLogger(__name__)


class StateStore:
    """A door can do without its state. A fleet keeps its doors' keys here, so it is `precious`.

    Stores with different prefixes share the file without seeing each other's keys.
    """

    def __init__(self, folder: Path, prefix: str = "", *, precious: bool = False) -> None:
        self._prefix, self._precious = prefix, precious
        self.database = (Database if precious else SideDatabase)(folder / "notes.db", _MIGRATIONS)

    def get(self, key: str, default: Any = None) -> Any:
        key = self._prefix + key
        return self._read("key = ?", key).get(key, default)

    def under(self, prefix: str) -> dict[str, Any]:
        prefix = self._prefix + prefix
        found = self._read("instr(key, ?) = 1", prefix)
        return {key.removeprefix(prefix): value for key, value in found.items()}

    def set(self, key: str, value: object) -> None:
        if self.get(key) != value:  # needless writes wear the card
            self.database.query(
                "REPLACE INTO notes (key, value) VALUES (?, ?)",
                self._prefix + key,
                json.dumps(value),
            )

    def set_if_possible(self, key: str, value: object) -> None:
        """For what matters less than carrying on with a full disk."""
        try:
            self.set(key, value)
        except StorageError as error:
            _log.warning("%s", error)

    def close(self) -> None:
        self.database.close()

    def _read(self, condition: str, parameter: str) -> dict[str, Any]:
        try:
            rows = self.database.query(f"SELECT key, value FROM notes WHERE {condition}", parameter)
            return {key: json.loads(value) for key, value in rows}
        except (DamagedError, ValueError, TypeError) as error:
            if self._precious:
                raise DamagedError(f"{self.database.path} is damaged; restore a back-up") from error
            return {}
