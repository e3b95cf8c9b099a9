"""SQLite files that are private, versioned, and whole after a kill at any moment."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edgegait.errors import StorageError

_INCOMPATIBLE = 100


class Database:
    """Any thread may use it. `migrations[n]` holds the statements that make version n + 1.

    Migrations only add, so that a rollback still finds a file that it can use. A change that older
    code must not touch takes the version to 100.
    """

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]]) -> None:
        self.path = path
        self._lock = threading.RLock()
        with self._guard():
            if not path.exists():
                path.touch(0o600)
            self._connection = sqlite3.connect(
                path, timeout=10, isolation_level=None, check_same_thread=False
            )
        self.query("PRAGMA foreign_keys = ON")
        self.query("PRAGMA secure_delete = ON")  # erased rows are overwritten, not just unlinked
        if self._version() < len(migrations):
            with self.transaction():
                for statements in migrations[self._version() :]:
                    for statement in statements:
                        self.query(statement)
                self.query(f"PRAGMA user_version = {len(migrations)}")
        if self._version() >= _INCOMPATIBLE:
            raise StorageError(f"{path} was written by a newer edgegait; upgrade to open it")

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._guard():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. One inside another is part of the outer one."""
        with self._guard():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield

    def copy_to(self, path: Path) -> None:
        path.touch(0o600)
        self.query("VACUUM INTO ?", str(path))

    def close(self) -> None:
        self._connection.close()

    def _version(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                raise StorageError(f"{self.path} is damaged or cannot be used: {error}") from error
