"""Visits to the broker: ended ones at least once and in order, decided ones only while fresh."""

from __future__ import annotations

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from edgegait.errors import StorageError
from edgegait.events import Visit
from edgegait.mqtt.connection import Message
from edgegait.mqtt.link import Link
from edgegait.mqtt.outbox import Outbox
from edgegait.mqtt.topics import Topics

FRESH_S = 5
_log = logging.getLogger(__name__)


class Delivery:
    def __init__(self, link: Link, device: str, outbox: Outbox) -> None:
        self.outbox = outbox
        self.latency_ms: float | None = None  # of the last fresh visit, to the broker's answer
        self._link, self._topic = link, Topics(device)("visit")
        self._unsaved: deque[Visit] = deque(maxlen=1000)  # those that a full disk refused
        self._born: dict[str, float] = {}  # by the monotonic clock, while fresh
        link.backlog = self

    @property
    def waiting(self) -> int:
        return len(self.outbox) + len(self._unsaved)

    def send(self, visit: Visit) -> None:
        if visit.phase == "decided":
            self._link.post(self._topic, visit.to_json(), FRESH_S)
            return
        now = time.monotonic()
        self._born = {id_: at for id_, at in self._born.items() if now - at <= FRESH_S} | {
            visit.id: now
        }
        try:
            self.outbox.add(visit)
        except StorageError as error:
            _log.warning("%s; the visit is kept in memory", error)
            self._unsaved.append(visit)
        self._link.wake()

    def send_oldest(self, publish: Callable[[Message], None]) -> bool:
        if self._unsaved:  # first, since a full disk may not let the outbox shrink either
            self._publish(self._unsaved[0], publish)
            self._unsaved.popleft()
            return True
        if entry := self.outbox.oldest():
            self._publish(entry[1], publish)
            self.outbox.remove(entry[0])
        return entry is not None

    def _publish(self, visit: Visit, publish: Callable[[Message], None]) -> None:
        born = self._born.get(visit.id, -math.inf)
        delayed = time.monotonic() - born > FRESH_S
        publish(Message(self._topic, replace(visit, delayed=delayed).to_json()))
        if not delayed:
            self.latency_ms = round(1000 * (time.monotonic() - born), 1)
