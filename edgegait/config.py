"""The data folder, and the settings in its config.toml."""

from __future__ import annotations

import os
import re
import socket
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from msgspec import Meta, Struct, field

from edgegait.errors import InputError
from edgegait.tomlfile import read_toml


def data_folder(given: str | os.PathLike[str] | None = None) -> Path:
    """The folder that holds the settings and the roster; it is made if need be."""
    named = given or os.environ.get("EDGEGAIT_DATA_DIR") or platformdirs.user_data_dir("edgegait")
    folder = Path(named).expanduser().absolute()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be the data folder: {error.strerror}") from error
    return folder


class Settings(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """docs/settings.md describes each one. Paths are relative to the data folder."""

    device: str = field(default_factory=lambda: socket.gethostname().partition(".")[0])
    source: str | int | None = None
    model: str = "gait"

    working_height: Annotated[int, Meta(ge=96, le=1080)] = 240
    max_fps: Annotated[float, Meta(ge=10, le=120)] = 15
    folder_fps: Annotated[float, Meta(ge=1, le=240)] = 25
    buffer_mb: Annotated[int, Meta(ge=1, le=1024)] = 16

    broker: str | None = None
    mqtt_version: Literal["5", "3.1.1", 5] = "5"
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]{1,64}", self.device):  # it becomes one level of a topic
            raise InputError(
                f"device {self.device!r} must be 1 to 64 letters, digits, dots, dashes or underscores"
            )

    def __repr__(self) -> str:
        return f"Settings(device={self.device!r})"  # the rest may hold passwords

    @classmethod
    def load(cls, folder: Path) -> Settings:
        path = folder / "config.toml"
        return read_toml(path, cls) if os.path.lexists(path) else cls()
