"""SQLite files that are private, versioned, and whole after a kill at any moment."""

from __future__ import annotations

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from edgegait.errors import StorageError
from edgegait.storage.damage import DamagedError, set_aside
from edgegait.storage.files import flush, locked

Migrations = Sequence[Sequence[str]]
_INCOMPATIBLE = 100
_SIGNS_OF_DAMAGE = ("unsupported file format", "Could not decode")
_log = logging.getLogger(__name__)


class Database:
    """Any thread may use it. `migrations[n]` holds the statements that make version n + 1.

    Migrations only add, so that a rollback still finds a file that it can use. A change that older
    code must not touch takes the version to 100. A damaged file raises DamagedError.
    """

    def __init__(self, path: Path, migrations: Migrations) -> None:
        self.path, self._migrations = path, migrations
        self._lock = threading.RLock()
        self._open()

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

    def erasing(self, erase: Callable[[], object]) -> None:
        """Run a deletion as one transaction, even on a full disk.

        If there is no room for the journal, it is kept in memory. A power cut during that one
        commit can damage the file, which is a smaller harm than keeping what must be erased.
        """
        with self._lock:
            try:
                with self.transaction():
                    erase()
            except StorageError:
                self.query("PRAGMA journal_mode = MEMORY")
                try:
                    with self.transaction():
                        erase()
                finally:
                    self.query("PRAGMA journal_mode = DELETE")

    def check(self) -> None:
        """Read the whole file, and raise DamagedError if any of it is unsound."""
        with self._guard():
            self._check()

    def copy_to(self, path: Path) -> None:
        path.touch(0o600)
        self.query("VACUUM INTO ?", str(path))

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _open(self) -> None:
        with _translated(self.path):
            if not self.path.exists():
                self._create()
            if not self.path.stat().st_size:  # SQLite would take it for a new database
                raise sqlite3.DatabaseError("the file is empty")
            self._connect(self.path)

    def _create(self) -> None:
        """The file appears with its tables in place, so an empty one is always a damaged one."""
        partial = self.path.with_name(f".{self.path.name}.partial")
        with locked(self.path.parent):
            if self.path.exists():
                return
            partial.unlink(missing_ok=True)
            partial.touch(0o600)
            with closing(sqlite3.connect(partial, isolation_level=None)) as connection:
                connection.execute("PRAGMA journal_mode = MEMORY")
                self._migrate(connection)
            partial.replace(self.path)
            flush(self.path.parent)

    def _connect(self, file: Path | str) -> None:
        connection = self._connection = sqlite3.connect(
            file, timeout=10, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # erased rows are overwritten with zeros
        if _version(connection) < len(self._migrations):
            self._migrate(connection)
        if _version(connection) >= _INCOMPATIBLE:
            raise StorageError(f"{self.path} was written by a newer edgegait; upgrade to open it")

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for statements in self._migrations[_version(connection) :]:
                for statement in statements:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _check(self) -> None:
        (finding,) = self._connection.execute("PRAGMA quick_check(1)").fetchone()
        if finding != "ok":
            raise sqlite3.DatabaseError(finding.splitlines()[-1])

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock, _translated(self.path):
            try:
                yield
            except sqlite3.OperationalError as error:
                if str(error).startswith("no such table") and not _version(self._connection):
                    raise sqlite3.DatabaseError("the file has been emptied") from error
                raise


class SideDatabase(Database):
    """A file that recognition can do without, such as a queue, a history or statistics.

    If it is damaged, it is set aside and reported, and an empty one takes its place. Opening never
    fails for that. A call that meets damage later raises DamagedError, and the next one works.
    """

    _inode: int | None = None
    _depth = 0

    def __init__(self, path: Path, migrations: Migrations, *, checks: bool = True) -> None:
        """With `checks`, opening reads the whole file, which is too slow for a large one."""
        self._checks = checks
        super().__init__(path, migrations)

    def _open(self) -> None:
        try:
            self._open_sound()
        except DamagedError as error:
            set_aside(self.path, error, self._inode)
            self._open_sound()

    def _open_sound(self) -> None:
        self._inode = _inode(self.path)
        try:
            super()._open()
        except StorageError as error:
            if self.path.exists():
                raise
            _log.warning("%s; it is kept in memory", error)  # there is no room for a new file
            self._connect(":memory:")
        self._inode = _inode(self.path)
        with _translated(self.path):
            if self._checks:
                self._check()
            else:  # This reads the schema, and notices a file that has been cut short.
                self._connection.execute("SELECT count(*) FROM sqlite_master")

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            if not self._depth and _inode(self.path) != self._inode:  # it has been set aside
                self._open()
            self._depth += 1
            try:
                with super()._guard():
                    yield
            except DamagedError as error:
                if self._depth == 1:
                    set_aside(self.path, error, self._inode)
                raise
            finally:
                self._depth -= 1


@contextmanager
def _translated(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
        # Python gives SQLITE_CORRUPT and SQLITE_NOTADB the base class, and other errors a subclass.
        is_corrupt = type(error) in (sqlite3.DatabaseError, UnicodeDecodeError)
        if is_corrupt or str(error).startswith(_SIGNS_OF_DAMAGE):
            cause = str(error).partition(" column ")[0]  # the rest would quote the row
            raise DamagedError(f"{path} is damaged: {cause}") from error
        raise StorageError(f"{path} cannot be used: {error}") from error


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None
