"""Makes a board trust a fleet."""

from __future__ import annotations

import shutil
from pathlib import Path

from msgspec.structs import replace
from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata

from edgegait.config import BUNDLED, COMMANDED, Settings
from edgegait.errors import InputError
from edgegait.fleet.protocol import Bundle
from edgegait.storage.files import read_json, write_json, write_whole
from edgegait.storage.slots import MEMBERSHIP


def membership(folder: Path) -> Bundle:
    return read_json(folder / MEMBERSHIP, Bundle)


def join(folder: Path, bundle: Bundle) -> None:
    try:
        Metadata.from_bytes(bundle.root.encode())
    except RepositoryError as error:
        raise InputError("the bundle is damaged") from error
    Settings().changed(bundle.settings | bundle.commanded)
    if (folder / MEMBERSHIP).exists():
        old = membership(folder)
        if old.verify_key != bundle.verify_key:
            raise InputError(
                f"this board is in another fleet; to leave it, delete {folder / MEMBERSHIP}"
            )
        if old.door_key and not bundle.door_key:
            raise InputError("this board has already joined, with a key of its own")
    else:
        shutil.rmtree(folder / "slots", ignore_errors=True)  # an earlier fleet's releases
    if bundle.authority:
        write_whole(folder / "broker-ca.pem", bundle.authority.encode())
    if bundle.invitation:
        bundle.invitation.leave(folder)
    write_json(folder / BUNDLED, bundle.settings)
    write_json(folder / COMMANDED, bundle.commanded)
    write_json(
        folder / MEMBERSHIP,
        replace(bundle, settings={}, commanded={}, authority=None, invitation=None),
    )
