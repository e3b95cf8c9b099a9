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
from edgegait.enrolment import lone_takes
from edgegait.erasure import erase
from edgegait.errors import EdgegaitError, InputError
from edgegait.files import read_json, write_json
from edgegait.invitation import Invitation
from edgegait.member import protocol
from edgegait.member.protocol import Bundle, Command, Reply, Seal, verified
from edgegait.mqtt.link import Link
from edgegait.notes import Notes
from edgegait.pipeline import Pipeline
from edgegait.visits.passage import Passage

_LARGEST_COMMAND = 8192
_CLOCK_SLACK_S = 60
_MOST_WALKS = 12


@dataclass
class _Sitting:
    command: str
    seal: Seal
    ends_at: float
    passages: list[Passage] = field(default_factory=list)


class Commands:
    def __init__(
        self, folder: Path, bundle: Bundle, link: Link, notes: Notes, pipeline: Pipeline
    ) -> None:
        self.wants_restart = False
        self._folder, self._bundle, self._link, self._notes, self._pipeline = (
            folder,
            bundle,
            link,
            notes,
            pipeline,
        )
        self._device = pipeline.settings.device
        self._inbox: queue.Queue[bytes] = queue.Queue(32)
        self._sitting: _Sitting | None = None
        link.listen(f"edgegait/{self._device}/command", self._on_command)

    def tick(self, status: Callable[[], str]) -> None:
        """Between frames: obey at most one command."""
        if not self._inbox.empty():
            self._handle(self._inbox.get(), status)
        if self._sitting and time.monotonic() >= self._sitting.ends_at:
            sitting, self._sitting = self._sitting, None
            self._pipeline.listeners.remove(sitting.passages.append)
            with self._replying(sitting.command):
                self._reply(self._hand_over(sitting))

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
        if command.issued <= self._notes.get("commanded_at", 0):
            raise InputError("it is a replay, or older than one already obeyed")
        self._notes.set("commanded_at", command.issued)

    def _obey(self, command: Command, status: Callable[[], str]) -> str | None:
        match command.action:
            case protocol.Status():
                return status()
            case protocol.Forget(name):
                erase(self._folder, name)
                return "erased"
            case protocol.Enrol(seconds):
                self._begin_sitting(command.id, seconds)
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
            Pipeline(self._folder, settings).close()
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

    def _begin_sitting(self, command: str, seconds: float) -> None:
        if self._sitting:
            raise InputError("this door is already enrolling someone")
        self._sitting = _Sitting(command, self._seal(), time.monotonic() + seconds)
        self._pipeline.listeners.append(self._sitting.passages.append)

    def _hand_over(self, sitting: _Sitting) -> Reply:
        """The door keeps nothing: the walks come back with the roster, if the operator confirms."""
        present = [p for p in self._pipeline.observer.passages.values() if p.track.is_person]
        takes = lone_takes(
            sitting.passages + present, self._pipeline.settings, self._pipeline.panel.model
        )
        walks = [take.walk for take in takes[:_MOST_WALKS]]
        return Reply(
            sitting.command, True, "walks taken", sitting.seal.close(sitting.command, walks)
        )

    @contextmanager
    def _replying(self, command: str | None) -> Iterator[None]:
        try:
            yield
        except (EdgegaitError, OSError) as error:
            self._reply(Reply(command, False, f"refused: {error}"))

    def _reply(self, reply: Reply) -> None:
        self._link.post(f"edgegait/{self._device}/reply", msgspec.json.encode(reply))
