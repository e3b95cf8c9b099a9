"""A request that the service open the installer's page. It waits in the data folder."""

from __future__ import annotations

import secrets
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, ValidationError, convert, field

from edgegait.errors import InputError, plainly
from edgegait.storage.files import read_json, write_json

LOOPBACK, PORT, MINUTES = "127.0.0.1", 8484, 30
_FILE = "invitation.json"
Host = Annotated[str, Meta(pattern=r"^[\w.:-]{1,253}$")]
Port = Annotated[int, Meta(ge=1, le=65535)]


def address(host: str, port: int, board: str) -> str:
    """`board` is its name, for a page that listens on every address."""
    host = board if host in ("0.0.0.0", "::") else host
    return f"{f'[{host}]' if ':' in host else host}:{port}"


class Invitation(Struct, frozen=True):
    host: Host = LOOPBACK
    port: Port = PORT
    minutes: Annotated[float, Meta(gt=0, le=240)] = MINUTES
    token: Annotated[str, Meta(pattern=r"^[\w-]{16,64}$")] = field(
        default_factory=lambda: secrets.token_urlsafe(12)
    )
    camera: str | None = None  # None is the first

    @classmethod
    def of(cls, **given: object) -> Invitation:
        try:
            return convert(given, cls)
        except ValidationError as error:
            raise InputError(plainly(error)) from error

    def url(self, board: str) -> str:
        return f"http://{address(self.host, self.port, board)}/{self.token}/"

    def leave(self, folder: Path) -> None:
        write_json(folder / _FILE, self)

    @staticmethod
    def waits(folder: Path) -> bool:
        return (folder / _FILE).exists()

    @classmethod
    def read(cls, folder: Path) -> Invitation:
        return read_json(folder / _FILE, cls)

    @staticmethod
    def remove(folder: Path) -> None:
        (folder / _FILE).unlink(missing_ok=True)
