"""Serves releases and the roster to the doors that ask for them."""

from __future__ import annotations

import queue
import re
import threading
import time
import uuid
from contextlib import closing, suppress
from functools import lru_cache

import msgspec
from paho.mqtt.client import MQTTMessage

from edgegait.errors import InputError
from edgegait.fleet.operator.fleet import Fleet
from edgegait.fleet.operator.overview import TOPICS, Overview
from edgegait.fleet.operator.repository import Repository
from edgegait.fleet.operator.site import FleetSite
from edgegait.fleet.protocol import CHUNK_BYTES, Chunk, Pull, Report, decode, verified
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.link import Link
from edgegait.mqtt.topics import ANY_DEVICE, NEWS, Topics, parse
from edgegait.people.erasure import erase_lapsed, erase_uids
from edgegait.roster.sharing import SharedRoster
from edgegait.web.page import OwnersPage

_FILE = re.compile(r"(metadata|targets)/\w[\w.]{0,200}", re.ASCII)
_SEALED = re.compile(r"sealed/\w+/(\w+)", re.ASCII)
_LARGEST_REQUEST = 256 * 1024
_LOOK_S, _RENEW_S = 0.25, 3600


class Server:
    def __init__(self, fleet: Fleet, broker: Broker) -> None:
        self.bytes_sent = 0
        self._fleet, self._repository, self._link = fleet, Repository(fleet.folder), Link(broker)
        self._roster, self._reports = SharedRoster(fleet.folder), fleet.reports()
        self._inbox: queue.Queue[MQTTMessage] = queue.Queue(1000)
        self._stopped, self._version = threading.Event(), object()
        self._sealed = lru_cache(64)(self._seal)  # each chunk must come from the same encryption
        self.overview = Overview(fleet, self._link, self._reports)
        self._page = OwnersPage(FleetSite(fleet, broker, self.overview))
        for topic in "report", "pull", *TOPICS:  # reports first, as they may say whom to forget
            self._link.listen(ANY_DEVICE(topic), self._on_message)

    def run(self) -> None:
        self._link.start()
        look_at = renew_at = 0.0
        with closing(self._roster), closing(self.overview), closing(self._page):
            while not self._stopped.is_set():
                if time.monotonic() >= renew_at:
                    renew_at = time.monotonic() + _RENEW_S
                    self._repository.renew()
                    erase_lapsed(self._fleet.folder, self.overview.settings)
                if time.monotonic() >= look_at:
                    look_at = time.monotonic() + _LOOK_S
                    self._look_for_news()
                    self.overview.tick()
                    self._page.tick()
                with suppress(queue.Empty, InputError):
                    self._handle(self._inbox.get(timeout=_LOOK_S))
        self._link.close(1)

    def stop(self) -> None:
        self._stopped.set()

    def _on_message(self, message: MQTTMessage) -> None:
        if len(message.payload) <= _LARGEST_REQUEST:
            with suppress(queue.Full):  # a door asks again
                self._inbox.put(message, timeout=1)

    def _look_for_news(self) -> None:
        stamp = (self._repository.folder / "metadata" / "timestamp.json").read_bytes()
        version = self._roster.revision(), stamp, self._hold()
        if version != self._version:
            self._version, self._index = version, self._fleet.index()
            self._sealed.cache_clear()
            self._link.keep(NEWS, uuid.uuid4().hex)

    def _hold(self) -> tuple[list[str], str]:
        """The doors that go first, and why the others must wait, if they must."""
        release = self._repository.latest_release()
        first = [door for door in release.first if not self._fleet.is_revoked(door)]
        reports = {door: self._reports.get(door, Report()) for door in first}
        if failed := [door for door in first if release.serial in reports[door].failed]:
            return first, f"release {release.number} is halted: it failed at {failed[0]}"
        if not first or release.serial in self._fleet.store.get("cleared", []):
            return first, ""
        if waiting := [door for door in first if reports[door].installed < release.serial]:
            return first, f"release {release.number} waits until it runs at {waiting[0]}"
        # Noted, so that replacing one of the first doors later does not hold up the rest.
        self._fleet.store.set("cleared", [release.serial])
        return first, ""

    def _handle(self, message: MQTTMessage) -> None:
        door, kind = parse(message.topic)
        if kind == "pull":
            chunk = msgspec.msgpack.encode(self._answer(door, decode(message.payload, Pull)))
            self._link.post(Topics(door)("chunk"), chunk)
            self.bytes_sent += len(chunk)
        elif kind in TOPICS:
            self.overview.hear(door, kind, bytes(message.payload))
        elif not self._fleet.is_revoked(door):
            self._note(door, decode(message.payload, Report))

    def _note(self, door: str, report: Report) -> None:
        store, self._reports[door] = self._fleet.store, report
        store.set(f"report/{door}", msgspec.to_builtins(report))
        for key, serials in ("ran", [report.installed]), ("failed", report.failed):
            store.set(key, sorted({*store.get(key, []), *serials})[-100:])
        if report.forgotten and report.forgotten != self._index.forgotten:
            erase_uids(
                self._fleet.folder, verified(report.forgotten, set[str], self._fleet.keys.verifying)
            )
            self._look_for_news()

    def _answer(self, door: str, pull: Pull) -> Chunk:
        if reason := self._refusal(door, pull.path):
            return Chunk(pull.id, "refused", reason=reason)
        data = None
        if _SEALED.fullmatch(pull.path):
            sealed = self._sealed(door, pull.path)
            data = sealed and sealed[pull.offset : pull.offset + CHUNK_BYTES]
        elif _FILE.fullmatch(pull.path):
            with (
                suppress(FileNotFoundError),
                (self._repository.folder / pull.path).open("rb") as file,
            ):
                file.seek(pull.offset)
                data = file.read(CHUNK_BYTES)
        if data is None:
            return Chunk(pull.id, "missing")
        return Chunk(pull.id, "more" if len(data) == CHUNK_BYTES else "last", data)

    def _refusal(self, door: str, path: str) -> str:
        if self._fleet.is_revoked(door):
            return "refused: this door is revoked"
        first, reason = self._hold() if path.startswith("targets/") else ([], "")
        return "" if door in first else reason

    def _seal(self, door: str, path: str) -> bytes | None:
        what, seal = path.rpartition("/")[2], self._fleet.seal(door)
        content = self._index if what == "index" else self._roster.record(what)
        return seal.close(path, content) if seal and content else None
