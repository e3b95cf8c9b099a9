"""Damaged files are set aside as NAME.damaged, where `stats` and `doctor` find and report them."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from pathlib import Path

from edgegait.errors import StorageError
from edgegait.storage.files import locked

SUFFIX = ".damaged"
_NEWS_S = 86400
_log = logging.getLogger(__name__)


class DamagedError(StorageError):
    """A file's content is unsound, so trying again cannot help."""


def set_aside(path: Path, cause: Exception, inode: int | None = None) -> None:
    """Given an `inode`, leave alone a new file that another process has already put there."""
    aside = path.with_name(path.name + SUFFIX)
    with locked(path.parent), suppress(FileNotFoundError):
        if inode in (None, path.stat().st_ino):
            path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
            path.replace(aside)
            aside.touch()
            _log.warning("%s; it is set aside as %s", cause, aside.name)


def damaged_files(folder: Path) -> list[Path]:
    return sorted([*folder.glob(f"*{SUFFIX}"), *folder.glob(f"slots/*{SUFFIX}")])


def recent_damage(folder: Path) -> str | None:
    """A line about the files that were set aside in the last day."""
    with suppress(FileNotFoundError):  # the owner may be deleting them
        recent = [p.stem for p in damaged_files(folder) if age_s(p) < _NEWS_S]
        if recent:
            return f"damaged and set aside: {', '.join(recent)}"
    return None


def age_s(path: Path) -> float:
    return time.time() - path.stat().st_mtime
