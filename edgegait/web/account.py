"""Where the owner's page listens, and its password. The page is on while this file exists."""

from __future__ import annotations

import hashlib
import hmac
import secrets
from ipaddress import ip_address
from pathlib import Path

from msgspec import Struct, field

from edgegait.errors import InputError
from edgegait.storage.files import read_json, write_json
from edgegait.web.invitation import Host, Port, address

FILE, OWNERS_PORT = "page.json", 8485
_SHORTEST, _LONGEST = 8, 200


class Account(Struct, frozen=True):
    host: Host
    port: Port
    salt: bytes
    digest: bytes
    cert_file: str | None = None
    key_file: str | None = None
    # It signs the browsers' logins, so a new password ends them all.
    secret: str = field(default_factory=secrets.token_hex)

    @staticmethod
    def hashed(password: str) -> dict[str, bytes]:
        if not _SHORTEST <= len(password) <= _LONGEST:
            raise InputError(f"the password must have {_SHORTEST} to {_LONGEST} characters")
        salt = secrets.token_bytes(16)
        return {"salt": salt, "digest": _digest(password, salt)}

    def accepts(self, password: str) -> bool:
        return hmac.compare_digest(_digest(password, self.salt), self.digest)

    @property
    def uses_tls(self) -> bool:
        try:
            return bool(self.cert_file) or not ip_address(self.host).is_loopback
        except ValueError:
            return self.host != "localhost"

    def url(self, board: str) -> str:
        return f"{'https' if self.uses_tls else 'http'}://{address(self.host, self.port, board)}/"

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self)

    @classmethod
    def read(cls, folder: Path) -> Account | None:
        return read_json(folder / FILE, cls) if (folder / FILE).exists() else None


def _digest(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(errors="replace"), salt=salt, n=2**14, r=8, p=5)
