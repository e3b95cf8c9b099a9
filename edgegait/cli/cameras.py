"""The cameras that a command's options choose from the settings."""

from __future__ import annotations

import unicodedata
from argparse import Namespace
from pathlib import Path

from edgegait.config import Settings


def chosen_cameras(folder: Path, options: Namespace) -> tuple[Settings, str | None]:
    """The board's settings, and the one camera that --device or --source picks, if any.

    A --device that is no [cameras.NAME] renames the top level's camera.
    """
    board = Settings.load(folder)
    given = {key: getattr(options, key, None) for key in ("source", "broker", "device", "matcher")}
    changes = {key: value for key, value in given.items() if value is not None}
    name = unicodedata.normalize("NFC", changes.get("device", board.device))
    if name not in board.cameras:
        board = board.changed(changes)
        return board, board.device if "source" in changes else None
    is_picked, cameras = bool(changes.pop("device", None)), board.cameras
    if "source" in changes:
        is_picked, cameras = (
            True,
            cameras | {name: cameras[name] | {"source": changes.pop("source")}},
        )
    return board.changed(changes | {"cameras": cameras}), name if is_picked else None
