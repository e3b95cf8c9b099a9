"""Erases a person from every file that can name them."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from edgegait.config import Settings
from edgegait.history.store import FILE, History
from edgegait.mqtt.outbox import Outbox
from edgegait.roster.sharing import SharedRoster
from edgegait.roster.store import Roster
from edgegait.storage.damage import SUFFIX, DamagedError, age_s, damaged_files

_SYNCHRONISED = range(5)  # TIME_OK to TIME_WAIT
_DAMAGED_KEPT_S = 7 * 86400


def erase(folder: Path, name: str) -> None:
    # The roster goes first, so that no new visit names them. Asking again finishes a broken job.
    try:
        with closing(Roster(folder)) as roster:
            roster.forget(name)
    finally:
        with closing(Outbox(folder)) as outbox:
            outbox.forget(name)
        tidy_history(folder)
    _empty_damaged_files(folder)


def withdraw(folder: Path, name: str, scope: str) -> None:
    """End one consent, and erase the labels that were made under it."""
    with closing(Roster(folder)) as roster:
        roster.withdraw(name, scope)
    with closing(Outbox(folder)) as outbox:
        outbox.withdraw(name, scope)
    tidy_history(folder)
    _empty_damaged_files(folder)


def tidy_history(folder: Path, settings: Settings | None = None) -> None:
    """Erase what nobody consents to any more and, given `settings`, what has had its time."""
    if not (folder / FILE).exists():
        return
    # A damaged history is set aside, and an empty one takes its place.
    with closing(Roster(folder)) as roster, closing(History(roster)) as history:
        roster.consents()  # Damage to the roster must not be passed over below.
        with suppress(DamagedError):
            history.follow_consent()
            if settings:
                history.expire(settings)


def _empty_damaged_files(folder: Path) -> None:
    """One person cannot be picked out of a damaged database. The empty file keeps the report."""
    for path in folder.glob(f"*.db{SUFFIX}"):
        before = path.stat()
        os.truncate(path, 0)
        os.utime(path, (before.st_atime, before.st_mtime))


def clock_is_confirmed() -> bool:
    """Whether the kernel keeps time with a time server. A board may boot with any date."""
    return bool(ctypes.CDLL(None).ntp_adjtime(ctypes.create_string_buffer(512)) in _SYNCHRONISED)


def erase_lapsed(folder: Path, settings: Settings | None = None) -> None:
    """Erase what has expired. While the clock may be wrong, people are suspended, not erased."""
    with closing(Roster(folder)) as roster:
        roster.unlearn_expired()
        names = roster.lapsed() if clock_is_confirmed() else []
    for name in names:
        erase(folder, name)
    tidy_history(folder, settings or Settings.load(folder))
    for path in damaged_files(folder):
        if path.stem != "roster.db" and age_s(path) > _DAMAGED_KEPT_S:
            path.unlink(missing_ok=True)


def erase_uids(folder: Path, uids: Collection[str]) -> None:
    """Erase people whom the fleet has forgotten, and keep them from coming back."""
    with closing(SharedRoster(folder)) as roster:
        for uid, name in roster.names().items():
            if uid in uids:
                erase(folder, name)
        roster.block(uids)
