"""What a fleet and its doors say to each other; docs/fleet.md lists the topics."""

from __future__ import annotations

import hashlib
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct
from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey
from nacl.signing import SigningKey, VerifyKey

from edgegait.errors import InputError
from edgegait.people.teaching import Answer
from edgegait.web.invitation import Invitation

CHUNK_BYTES = 64 * 1024
LONGEST_ENROLMENT_S = 300
T = TypeVar("T")
Key = Annotated[bytes, Meta(min_length=32, max_length=32)]
Short = Annotated[str, Meta(max_length=400)]


class Bundle(Struct):
    """What `join` takes. Only one made for a single door has that door's key and login."""

    root: str  # TUF's first trusted metadata
    verify_key: Key
    seal_key: Key
    door_key: Key | None = None
    settings: dict[str, Any] = {}
    commanded: dict[str, Any] = {}
    authority: str | None = None  # the broker's CA certificate
    invitation: Invitation | None = None


class Pull(Struct):
    id: Short
    path: Short
    offset: Annotated[int, Meta(ge=0, le=1 << 40)]


class Chunk(Struct):
    id: str
    status: Literal["more", "last", "missing", "refused"]
    data: bytes = b""
    reason: Short = ""


class Index(Struct):
    people: dict[str, str]  # uid: digest
    forgotten: bytes  # a signed list of uids
    enrolments: dict[str, tuple[int, int]] = {}  # uid: the numbers of the latest walk and photo

    def digest(self) -> str:
        """Doors of every release must arrive at the same one, so it covers only these fields."""
        covered = {"people": self.people, "forgotten": self.forgotten}
        return hashlib.sha256(msgspec.json.encode(covered, order="sorted")).hexdigest()[:16]


class Report(Struct):
    installed: int = 0  # serials
    failed: list[int] = []
    roster: Short = ""  # the digest of the last index that was taken in whole
    forgotten: bytes = b""  # handed back, in case the fleet is restored from an older back-up
    commanded: dict[str, Any] = {}
    placement: dict[str, Any] = {}
    cameras: dict[str, dict[str, Any]] = {}  # the placement of each [cameras.NAME]
    lacks: int = 0  # the fleet's people who were forgotten at this door alone
    roster_version: int = 2  # From 3 on, a door can follow a change of name.


class Action(Struct, tag=str.lower, tag_field="action"):
    pass


class Status(Action):
    pass


class Restart(Action):
    pass


class Set(Action):
    key: str
    value: Any  # None goes back to what the door had


class Forget(Action):
    name: str


class Enrol(Action):
    seconds: Annotated[float, Meta(gt=0, le=LONGEST_ENROLMENT_S)]
    camera: str | None = None


class Setup(Action):
    host: str
    port: int
    camera: str | None = None


class Teach(Action):
    answer: Answer


class Picture(Action):
    visit: str


class Command(Struct):
    id: str
    device: str
    issued: float  # Unix time
    expires: float
    action: Status | Restart | Set | Forget | Enrol | Setup | Teach | Picture


class Reply(Struct):
    id: str | None
    ok: bool
    text: str
    sealed: bytes | None = None
    sealed_photos: bytes | None = None


def decode(payload: bytes | bytearray, kind: type[T], *, binary: bool = False) -> T:
    try:
        return (msgspec.msgpack if binary else msgspec.json).decode(payload, type=kind)  # type: ignore[no-any-return]
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError("the message is malformed") from error


def signed(value: object, key: bytes) -> bytes:
    return bytes(SigningKey(key).sign(msgspec.json.encode(value)))


def verified(payload: bytes, kind: type[T], key: bytes) -> T:
    try:
        return decode(VerifyKey(key).verify(payload), kind)
    except CryptoError as error:
        raise InputError("it is not signed by this fleet") from error


class Seal:
    """Encryption between one door and its fleet. Each item names the request that it answers."""

    def __init__(self, own_secret: bytes, their_public: bytes) -> None:
        self._box = Box(PrivateKey(own_secret), PublicKey(their_public))

    def close(self, request: str, value: object) -> bytes:
        return bytes(self._box.encrypt(f"{request}\n".encode() + msgspec.msgpack.encode(value)))

    def open(self, request: str, sealed: bytes, kind: type[T]) -> T:
        try:
            answers, _, content = self._box.decrypt(sealed).partition(b"\n")
        except CryptoError as error:
            raise InputError("the answer was not sealed with this door's key") from error
        if answers != request.encode():
            raise InputError("the answer is a replay")
        return decode(content, kind, binary=True)
