"""A fleet's keys and doors. Its folder is also a data folder, whose roster all doors share."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct
from nacl.public import PrivateKey
from nacl.signing import SigningKey

from edgegait.config import FLEET_KEYS, PLACEMENT, Settings, overlaid
from edgegait.errors import InputError
from edgegait.fleet.operator import mosquitto
from edgegait.fleet.operator.repository import Repository
from edgegait.fleet.protocol import Bundle, Index, Key, Report, Seal, signed
from edgegait.mqtt.broker import Broker
from edgegait.roster.sharing import SharedRoster
from edgegait.storage.files import read_json, write_json, write_whole
from edgegait.storage.state import StateStore
from edgegait.web.invitation import Invitation


class Keys(Struct):
    signing: Key  # commands, and the list of the forgotten
    sealing: Key

    @property
    def verifying(self) -> bytes:
        return bytes(SigningKey(self.signing).verify_key)


class Fleet:
    """In its state store, `door/NAME` holds a door's public key, or false once it is revoked."""

    def __init__(self, folder: Path) -> None:
        if not (folder / FLEET_KEYS).exists():
            raise InputError(f"{folder} is not a fleet's folder; `edgegait fleet init` makes one")
        self.folder, self.keys = folder, read_json(folder / FLEET_KEYS, Keys)
        self.store = StateStore(folder, precious=True)

    @classmethod
    def create(cls, folder: Path) -> Fleet:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        Repository(folder).rotate()
        write_json(folder / FLEET_KEYS, Keys(secrets.token_bytes(32), secrets.token_bytes(32)))
        fleet = cls(folder)
        write_json(folder / "join.json", fleet._bundle())
        for user, file in (
            (mosquitto.OPERATOR, "config.toml"),
            (mosquitto.HOME_ASSISTANT, "home-assistant.txt"),
        ):
            write_whole(
                folder / file,
                f'username = "{user}"\npassword = "{fleet._new_login(user)}"\n'.encode(),
            )
        return fleet

    def broker(self, url: str | None) -> Broker:
        settings = Settings.load(self.folder).changed({"broker": url} if url else {})
        if not settings.broker:
            raise InputError(f"give --broker, or set broker in {self.folder / 'config.toml'}")
        return Broker(settings, self.folder)

    def doors(self) -> list[str]:
        """Those that have a key of their own."""
        return sorted(name for name, key in self.store.under("door/").items() if key)

    def cameras(self) -> dict[str, str]:
        """For each [cameras.NAME] in a bundle, the door whose board has it."""
        bundled = self.store.under("settings/")
        return {name: door for door, own in bundled.items() for name in own.get("cameras", {})}

    def board_of(self, device: str) -> str:
        return self.cameras().get(device, device)

    def is_revoked(self, door: str) -> bool:
        return self.store.get(f"door/{door}") is False

    def seal(self, door: str) -> Seal | None:
        key = self.store.get(f"door/{door}")
        return Seal(self.keys.sealing, bytes.fromhex(key)) if key else None

    def reports(self) -> dict[str, Report]:
        return msgspec.convert(self.store.under("report/"), dict[str, Report])

    def index(self) -> Index:
        with closing(SharedRoster(self.folder)) as roster:
            forgotten = signed(sorted(roster.forgotten()), self.keys.signing)
            return Index(roster.digests(), forgotten, roster.enrolments())

    def pending(self) -> list[str]:
        """The doors that have not yet taken in the roster as it is now."""
        digest, reports = self.index().digest(), self.reports()
        return [door for door in self.doors() if reports.get(door, Report()).roster != digest]

    def add_door(
        self, door: str, settings: Mapping[str, object], invitation: Invitation | None = None
    ) -> Path:
        if settings.get("device", door) != door:
            raise InputError(f"the settings are for {settings['device']}, not {door}")
        own = Settings.load(self.folder)
        chosen: dict[str, object] = {"mqtt_version": own.mqtt_version}
        if own.broker and "@" not in own.broker:  # the operator's login stays here
            chosen["broker"] = own.broker
        chosen |= {**settings, "device": door}
        taken = {mosquitto.OPERATOR, mosquitto.HOME_ASSISTANT, *self.store.under("door/")}
        if clash := taken.union(self.cameras()) & {door, *Settings().changed(chosen).cameras}:
            raise InputError(
                f"the name {min(clash)} is taken; `fleet replace` gives a door a new board"
            )
        self.store.set(f"settings/{door}", chosen)
        return self.replace(door, invitation)

    def replace(self, door: str, invitation: Invitation | None = None) -> Path:
        """A bundle with a new key and login, which shuts out the old board."""
        if not (settings := self.store.get(f"settings/{door}")):
            raise InputError(f"this fleet has no door called {door}")
        key, bundle, report = (
            PrivateKey.generate(),
            self._bundle(),
            self.reports().get(door, Report()),
        )
        bundle.door_key, bundle.commanded, bundle.invitation = (
            bytes(key),
            report.commanded,
            invitation,
        )
        bundle.settings = {"username": door, "password": self._new_login(door)}
        if ca_file := Settings.load(self.folder).ca_file:
            bundle.authority = (self.folder / Path(ca_file).expanduser()).read_text()
            bundle.settings["ca_file"] = "broker-ca.pem"
        marks = _placement(report.placement)
        if cameras := report.cameras.keys() & settings.get("cameras", {}).keys():
            marks["cameras"] = {name: _placement(report.cameras[name]) for name in cameras}
        bundle.settings |= overlaid(settings, marks)
        write_json(path := self.folder / "doors" / f"{door}.json", bundle)
        self.store.set(f"door/{door}", bytes(key.public_key).hex())
        return path

    def revoke(self, door: str) -> None:
        if door not in self.store.under("door/") | self.reports():
            raise InputError(f"this fleet has no door called {door}")
        self.store.set(f"door/{door}", False)
        self.store.set(f"login/{door}", False)
        self.write_logins()
        (self.folder / "doors" / f"{door}.json").unlink(missing_ok=True)

    def close(self) -> None:
        self.store.close()

    def _bundle(self) -> Bundle:
        sealing = bytes(PrivateKey(self.keys.sealing).public_key)
        return Bundle(Repository(self.folder).first_root, self.keys.verifying, sealing)

    def _new_login(self, user: str) -> str:
        password = secrets.token_urlsafe(24)
        self.store.set(f"login/{user}", mosquitto.hashed(password))
        self.write_logins()
        return password

    def write_logins(self) -> None:
        logins = {user: digest for user, digest in self.store.under("login/").items() if digest}
        mosquitto.write_config(self.folder / "mosquitto", logins, self.cameras())


def _placement(reported: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in reported.items() if key in PLACEMENT}
