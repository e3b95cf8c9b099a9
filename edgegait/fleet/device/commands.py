"""Checks and obeys the fleet's signed commands. Each gets a reply."""

from __future__ import annotations

import queue
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timezone
from importlib.util import find_spec
from pathlib import Path

import msgspec
from paho.mqtt.client import MQTTMessage

from edgegait.config import COMMANDED, check_shared
from edgegait.errors import EdgegaitError, InputError
from edgegait.fleet import protocol
from edgegait.fleet.protocol import Bundle, Command, Reply, Seal, verified
from edgegait.mqtt.link import Link
from edgegait.mqtt.topics import Topics
from edgegait.people.enrolment import lone_takes
from edgegait.people.erasure import erase
from edgegait.pipeline import Pipeline
from edgegait.storage.files import read_json, write_json
from edgegait.storage.state import StateStore
from edgegait.tracking.tracklet import Tracklet
from edgegait.web.invitation import Invitation

_LARGEST_COMMAND = 8192
_CLOCK_SLACK_S = 60
_MOST_WALKS = 12


@dataclass
class _Enrolment:
    command: str
    seal: Seal
    ends_at: float
    tracklets: list[Tracklet] = field(default_factory=list)


class Commands:
    def __init__(
        self, folder: Path, bundle: Bundle, link: Link, store: StateStore, pipeline: Pipeline
    ) -> None:
        self.wants_restart = False
        self._folder, self._bundle, self._link, self._store, self._pipeline = (
            folder,
            bundle,
            link,
            store,
            pipeline,
        )
        self._device = pipeline.settings.device
        self._inbox: queue.Queue[bytes] = queue.Queue(32)
        self._enrolment: _Enrolment | None = None
        link.listen(Topics(self._device)("command"), self._on_command)

    def tick(self, status: Callable[[], str]) -> None:
        """Between frames: obey at most one command."""
        if not self._inbox.empty():
            self._handle(self._inbox.get(), status)
        if self._enrolment and time.monotonic() >= self._enrolment.ends_at:
            enrolment, self._enrolment = self._enrolment, None
            self._pipeline.listeners.remove(enrolment.tracklets.append)
            with self._replying(enrolment.command):
                self._reply(self._hand_over(enrolment))

    def _on_command(self, message: MQTTMessage) -> None:
        with suppress(queue.Full):
            self._inbox.put_nowait(bytes(message.payload[: _LARGEST_COMMAND + 1]))

    def _handle(self, payload: bytes, status: Callable[[], str]) -> None:
        with self._replying(None):
            if len(payload) > _LARGEST_COMMAND:
                raise InputError("it is too large to be a command")
            command = verified(payload, Command, self._bundle.verify_key)
            with self._replying(command.id):
                self._admit(command)
                if text := self._obey(command, status):
                    self._reply(Reply(command.id, True, text))

    def _admit(self, command: Command) -> None:
        if command.device != self._device:
            raise InputError("it is for another door")
        if not command.issued - _CLOCK_SLACK_S <= time.time() <= command.expires:
            raise InputError(
                "it has expired, or this board's clock is wrong"
                f" ({datetime.now(timezone.utc):%Y-%m-%d %H:%M} UTC)"
            )
        if command.issued <= self._store.get("commanded_at", 0):
            raise InputError("it is a replay, or older than one already obeyed")
        self._store.set("commanded_at", command.issued)

    def _obey(self, command: Command, status: Callable[[], str]) -> str | None:
        match command.action:
            case protocol.Status():
                return status()
            case protocol.Forget(name):
                erase(self._folder, name)
                return "erased"
            case protocol.Enrol(seconds):
                self._begin_enrolment(command.id, seconds)
                return None
            case protocol.Setup(host, port):
                self._invite(command.id, Invitation.of(host=host, port=port))
                return None
            case protocol.Set(key, value):
                self._set(key, value)
        self.wants_restart = True
        return "restarting"

    def _set(self, key: str, value: object) -> None:
        commanded = read_json(self._folder / COMMANDED, dict, missing={}) | {key: value}
        if value is None:
            del commanded[key]
        check_shared(commanded)
        settings = self._pipeline.settings.changed(commanded)
        if key == "model":
            Pipeline.at(self._folder, settings).close()
        write_json(self._folder / COMMANDED, commanded)

    def _seal(self) -> Seal:
        if not self._bundle.door_key:
            raise InputError(
                "this door has no key of its own; join it with a bundle from `fleet add-door`"
            )
        return Seal(self._bundle.door_key, self._bundle.seal_key)

    def _invite(self, command: str, invitation: Invitation) -> None:
        """The token goes back sealed, since whoever has it sees through the camera."""
        sealed = self._seal().close(command, invitation)
        if not find_spec("flask"):
            raise InputError("this door was installed without the extra [setup]")
        invitation.leave(self._folder)
        self._reply(Reply(command, True, "invited", sealed))

    def _begin_enrolment(self, command: str, seconds: float) -> None:
        if self._enrolment:
            raise InputError("this door is already enrolling someone")
        self._enrolment = _Enrolment(command, self._seal(), time.monotonic() + seconds)
        self._pipeline.listeners.append(self._enrolment.tracklets.append)

    def _hand_over(self, enrolment: _Enrolment) -> Reply:
        """The door keeps nothing: the walks come back with the roster, if the operator confirms."""
        present = [p for p in self._pipeline.tracklets if p.track.is_person]
        takes = lone_takes(
            enrolment.tracklets + present, self._pipeline.settings, self._pipeline.recogniser.model
        )
        walks = [take.walk for take in takes[:_MOST_WALKS]]
        return Reply(
            enrolment.command, True, "walks taken", enrolment.seal.close(enrolment.command, walks)
        )

    @contextmanager
    def _replying(self, command: str | None) -> Iterator[None]:
        try:
            yield
        except (EdgegaitError, OSError) as error:
            self._reply(Reply(command, False, f"refused: {error}"))

    def _reply(self, reply: Reply) -> None:
        self._link.post(Topics(self._device)("reply"), msgspec.json.encode(reply))
