"""A fleet's door sets aside what is damaged and can be had again, before the service starts."""

from __future__ import annotations

from contextlib import closing, suppress
from pathlib import Path

from edgegait.config import BUNDLED, COMMANDED
from edgegait.errors import InputError
from edgegait.fleet.device.joining import membership
from edgegait.roster.sharing import SharedRoster
from edgegait.storage.damage import DamagedError, set_aside
from edgegait.storage.files import read_json, write_json
from edgegait.storage.slots import MEMBERSHIP, Slots
from edgegait.storage.state import StateStore


def recover(folder: Path) -> None:
    for name in MEMBERSHIP, BUNDLED:
        _keep_or_use_spare(folder / name, Slots(folder).folder / f"{name}.spare")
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


def _keep_or_use_spare(path: Path, spare: Path) -> None:
    """The door's keys and login cannot be fetched, so they are kept twice."""
    try:
        content = read_json(path, dict, missing={})
    except InputError as error:
        if not spare.exists():
            raise
        content = read_json(spare, dict)
        set_aside(path, error)
        write_json(path, content)
    with suppress(InputError, OSError):
        if read_json(spare, dict) == content:
            return
    with suppress(OSError):  # a full disk must not stop the door
        write_json(spare, content)
