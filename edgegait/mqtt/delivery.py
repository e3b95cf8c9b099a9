"""Visits to the broker: ended ones at least once and in order, decided ones only while fresh."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from edgegait.errors import StorageError
from edgegait.events import Visit, scope_of
from edgegait.mqtt.connection import Message
from edgegait.mqtt.link import Link
from edgegait.mqtt.outbox import Outbox, name_in
from edgegait.mqtt.topics import Topics
from edgegait.roster.store import Roster
from edgegait.storage.damage import DamagedError

FRESH_S = 5
_log = logging.getLogger(__name__)


class Delivery:
    """Visits that a full disk refuses wait in memory, behind those in the outbox.

    `forget` cannot reach them there, so they are checked against the `roster` before each use.
    """

    def __init__(self, link: Link, device: str, outbox: Outbox, roster: Roster) -> None:
        self.outbox = outbox
        self.latency_ms: float | None = None  # of the last fresh visit, to the broker's answer
        self._link, self._topic, self._roster = link, Topics(device)("visit"), roster
        self._unsaved: deque[Visit] = deque(maxlen=1000)
        self._lock = threading.RLock()  # guards _unsaved, and is never held while publishing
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
        fresh = {id_: at for id_, at in self._born.items() if now - at <= FRESH_S}
        self._born = fresh | {visit.id: now}
        with self._lock:
            self.follow_consent()
            self._unsaved.append(visit)
            self.save()
        self._link.wake()

    def save(self) -> None:
        """Move what waits in memory to the outbox, as far as the disk allows."""
        with self._lock:
            try:
                while self._unsaved:
                    try:
                        self.outbox.add(self._unsaved[0])
                    except DamagedError:  # an empty file has taken its place
                        self.outbox.add(self._unsaved[0])
                    self._unsaved.popleft()
            except StorageError as error:
                _log.warning("%s; the visit is kept in memory", error)

    def follow_consent(self) -> None:
        """Erase from memory the visits and the labels that people no longer agree to."""
        with self._lock:
            allowed = [kept for visit in self._unsaved if (kept := self._consented(visit))]
            self._unsaved.clear()
            self._unsaved.extend(allowed)

    def send_oldest(self, publish: Callable[[Message], None]) -> bool:
        with self._lock:
            entry = self.outbox.oldest()
            if not entry:
                self.follow_consent()
            unsaved = self._unsaved[0] if self._unsaved else None
        if entry:
            self._publish(entry[1], publish)
            self.outbox.remove(entry[0])
        elif unsaved:
            self._publish(unsaved, publish)
            with self._lock:
                if self._unsaved and self._unsaved[0].id == unsaved.id:
                    self._unsaved.popleft()
        return bool(entry or unsaved)

    def _consented(self, visit: Visit) -> Visit | None:
        if not (name := name_in(visit)):
            return visit
        scopes = {None, *self._roster.scopes(name)}
        traits = {key: trait for key, trait in visit.traits.items() if scope_of(key) in scopes}
        return replace(visit, traits=traits) if "identity" in scopes else None

    def _publish(self, visit: Visit, publish: Callable[[Message], None]) -> None:
        born = self._born.get(visit.id, -math.inf)
        delayed = time.monotonic() - born > FRESH_S
        publish(Message(self._topic, replace(visit, delayed=delayed).to_json()))
        if not delayed:
            self.latency_ms = round(1000 * (time.monotonic() - born), 1)
