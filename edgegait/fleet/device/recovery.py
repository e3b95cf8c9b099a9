"""A fleet's door sets aside what is damaged and can be had again, before the service starts."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from edgegait.config import COMMANDED
from edgegait.errors import InputError
from edgegait.fleet.device.joining import membership
from edgegait.roster.sharing import SharedRoster
from edgegait.storage.damage import DamagedError, set_aside
from edgegait.storage.files import read_json
from edgegait.storage.state import StateStore


def recover(folder: Path) -> None:
    try:
        read_json(folder / COMMANDED, dict, missing={})
    except InputError as error:
        set_aside(folder / COMMANDED, error)
    if not membership(folder).door_key:  # the fleet gives such a door no roster
        return
    try:
        with closing(SharedRoster(folder)) as roster:
            roster.database.check()
    except DamagedError as error:
        set_aside(folder / "roster.db", error)
        with closing(SharedRoster(folder)) as roster, closing(StateStore(folder)) as store:
            roster.block(store.get("lacks", []))
            store.set("roster", "")
