"""Checks and obeys the fleet's signed commands. Each gets a reply."""

from __future__ import annotations

import queue
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timezone
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import msgspec
from paho.mqtt.client import MQTTMessage

from edgegait.config import COMMANDED, Settings, check_shared
from edgegait.errors import EdgegaitError, InputError
from edgegait.fleet import protocol
from edgegait.fleet.protocol import Bundle, Command, Reply, Seal, verified
from edgegait.gait.network import model_path
from edgegait.mqtt.link import Link
from edgegait.mqtt.topics import Topics
from edgegait.people.api import People
from edgegait.people.enrolment import live_clip
from edgegait.people.erasure import erase
from edgegait.pipeline import Pipeline
from edgegait.storage.files import read_json, write_json
from edgegait.storage.state import StateStore
from edgegait.tracking.visits import OpenVisit
from edgegait.web.invitation import Invitation

_LARGEST_COMMAND = 8192
_CLOCK_SLACK_S = 60
_MOST_WALKS = 12


@dataclass
class _Enrolment:
    command: str
    seal: Seal
    camera: str | None
    ends_at: float
    visits: list[OpenVisit] = field(default_factory=list)


class Board(Protocol):
    """What commands need of the service. A camera of None is the first."""

    folder: Path
    settings: Settings

    def status(self) -> str: ...

    def pipeline(self, camera: str | None) -> AbstractContextManager[Pipeline]:
        """The camera's pipeline, which takes no frame until it is handed back."""

    def open_page(self, invitation: Invitation) -> None: ...

    def wake(self) -> None:
        """Have `tick` called soon. Any thread may ask."""


class Commands:
    def __init__(self, board: Board, bundle: Bundle, link: Link, store: StateStore) -> None:
        self.wants_restart = False
        self._board, self._bundle, self._link, self._store = board, bundle, link, store
        self._folder, self._device = board.folder, board.settings.device
        self._inbox: queue.Queue[bytes] = queue.Queue(32)
        self._commanded_at: float = store.get("commanded_at", 0)
        self._enrolment: _Enrolment | None = None
        link.listen(Topics(self._device)("command"), self._on_command)

    def tick(self) -> None:
        """Obey at most one command."""
        if not self._inbox.empty():
            self._handle(self._inbox.get())
        if self._enrolment and time.monotonic() >= self._enrolment.ends_at:
            enrolment, self._enrolment = self._enrolment, None
            with (
                self._replying(enrolment.command),
                self._board.pipeline(enrolment.camera) as pipeline,
            ):
                self._reply(_hand_over(enrolment, pipeline))

    def _on_command(self, message: MQTTMessage) -> None:
        with suppress(queue.Full):
            self._inbox.put_nowait(bytes(message.payload[: _LARGEST_COMMAND + 1]))
            self._board.wake()

    def _handle(self, payload: bytes) -> None:
        with self._replying(None):
            if len(payload) > _LARGEST_COMMAND:
                raise InputError("it is too large to be a command")
            command = verified(payload, Command, self._bundle.verify_key)
            with self._replying(command.id):
                self._admit(command)
                if text := self._obey(command):
                    self._reply(Reply(command.id, True, text))

    def _admit(self, command: Command) -> None:
        if command.device != self._device:
            raise InputError("it is for another door")
        if not command.issued - _CLOCK_SLACK_S <= time.time() <= command.expires:
            raise InputError(
                "it has expired, or this board's clock is wrong"
                f" ({datetime.now(timezone.utc):%Y-%m-%d %H:%M} UTC)"
            )
        if command.issued <= self._commanded_at:
            raise InputError("it is a replay, or older than one already obeyed")
        # A full disk must not hold up `forget`, so the time is kept in memory as well.
        self._commanded_at = command.issued
        self._store.set_if_possible("commanded_at", command.issued)

    def _obey(self, command: Command) -> str | None:
        match command.action:
            case protocol.Status():
                return self._board.status()
            case protocol.Forget(name):
                erase(self._folder, name)
                return "erased"
            case protocol.Enrol(seconds, camera):
                self._begin_enrolment(command.id, seconds, camera)
                return None
            case protocol.Setup(host, port, camera):
                self._invite(command.id, Invitation.of(host=host, port=port, camera=camera))
                return None
            case protocol.Teach(answer):
                with People(self._folder, self._board.settings) as people:
                    return " ".join(["learnt", *people.answer(answer).learnt])
            case protocol.Picture(visit):
                self._send_picture(command.id, visit)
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
        settings = self._board.settings.changed(commanded)
        if key == "model":  # tried on an empty roster, since embedding a full one takes long
            model = {"model": str(model_path(settings.model, self._folder))}
            with TemporaryDirectory() as empty:
                trial = settings.changed(
                    model | {"face_models": Settings().face_models, "matcher": "network"}
                )
                Pipeline.at(Path(empty), trial).close()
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
        self._board.open_page(invitation)
        self._reply(Reply(command, True, "invited", sealed))

    def _send_picture(self, command: str, visit: str) -> None:
        with People(self._folder, self._board.settings) as people:
            evidence = people.past.review.of(visit)
        if not (evidence and evidence.picture):
            raise InputError("no picture of that visit is kept")
        self._reply(Reply(command, True, "picture", self._seal().close(command, evidence.picture)))

    def _begin_enrolment(self, command: str, seconds: float, camera: str | None) -> None:
        if self._enrolment:
            raise InputError("this door is already enrolling someone")
        with self._board.pipeline(camera) as pipeline:
            self._enrolment = _Enrolment(command, self._seal(), camera, time.monotonic() + seconds)
            pipeline.listeners.append(self._enrolment.visits.append)

    @contextmanager
    def _replying(self, command: str | None) -> Iterator[None]:
        try:
            yield
        except (EdgegaitError, OSError) as error:
            self._reply(Reply(command, False, f"refused: {error}"))

    def _reply(self, reply: Reply) -> None:
        self._link.post(Topics(self._device)("reply"), msgspec.json.encode(reply))


def _hand_over(enrolment: _Enrolment, pipeline: Pipeline) -> Reply:
    """The door keeps nothing: the walks come back with the roster, if the operator confirms."""
    pipeline.listeners.remove(enrolment.visits.append)
    present = [visit for visit in pipeline.open_visits.by_body.values() if visit.is_person]
    recogniser, seal, command = pipeline.recogniser, enrolment.seal, enrolment.command
    clip = live_clip(enrolment.visits + present, pipeline.settings, recogniser.model)
    walks = [take.walk for take in clip.takes[:_MOST_WALKS]]
    photos = list(map(recogniser.face_models.photo, clip.faces)) if recogniser.face_models else []
    return Reply(
        command, True, "walks taken", seal.close(command, walks), seal.close(command, photos)
    )
