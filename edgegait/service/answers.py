"""Asks over MQTT who a visit was, and takes the answers."""

from __future__ import annotations

import queue
from contextlib import suppress
from pathlib import Path

import msgspec
from paho.mqtt.client import MQTTMessage

from edgegait.config import Settings
from edgegait.errors import EdgegaitError, plainly
from edgegait.events import Visit
from edgegait.mqtt.link import Link
from edgegait.mqtt.messages import Question, Taught
from edgegait.mqtt.topics import Topics
from edgegait.people.api import People
from edgegait.people.teaching import Answer

_LARGEST_BYTES = 2048


class Answers:
    """Anyone who may write to the door's topics can answer, so the owner must allow it."""

    def __init__(self, folder: Path, settings: Settings, device: str, link: Link) -> None:
        self._folder, self._settings, self._link = folder, settings, link
        self._topic = Topics(device)
        self._inbox: queue.Queue[bytes] = queue.Queue(32)
        link.listen(self._topic("teach"), self._on_answer)

    def ask(self, visit: Visit, picture: bytes) -> None:
        likeliest = visit.likeliest.person if visit.likeliest else None
        self._link.post(self._topic("picture"), picture)
        question = Question(visit.id, visit.device, likeliest)
        self._link.post(self._topic("question"), msgspec.json.encode(question))

    def tick(self) -> None:
        while not self._inbox.empty():
            self._link.post(
                self._topic("taught"), msgspec.json.encode(self._take(self._inbox.get()))
            )

    def _take(self, payload: bytes) -> Taught:
        try:
            answer = msgspec.json.decode(payload, type=Answer)
        except (msgspec.MsgspecError, ValueError) as error:
            return Taught(None, False, plainly(error))
        try:
            with People(self._folder, self._settings) as people:
                return Taught(answer.visit, True, str(people.answer(answer)))
        except EdgegaitError as error:
            return Taught(answer.visit, False, str(error))

    def _on_answer(self, message: MQTTMessage) -> None:
        if message.payload and not message.retain:
            with suppress(queue.Full):
                self._inbox.put_nowait(bytes(message.payload[:_LARGEST_BYTES]))
