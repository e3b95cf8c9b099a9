"""Erases a person from every file that can name them."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from edgegait.mqtt.outbox import Outbox
from edgegait.roster.store import Roster


def erase(folder: Path, name: str) -> None:
    # The roster goes first, so that no new visit names them. Asking again finishes a broken job.
    try:
        with closing(Roster(folder)) as roster:
            roster.forget(name)
    finally:
        with closing(Outbox(folder)) as outbox:
            outbox.forget(name)


def erase_lapsed(folder: Path) -> None:
    with closing(Roster(folder)) as roster:
        names = roster.lapsed()
    for name in names:
        erase(folder, name)
