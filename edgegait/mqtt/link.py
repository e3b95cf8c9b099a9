"""Delivers visits to the broker: ended ones at least once and in order, live ones only while fresh."""

from __future__ import annotations

import json
import logging
import random
import threading
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import replace

from edgegait.errors import StorageError
from edgegait.events import Visit
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.connection import Connection, LinkError
from edgegait.mqtt.outbox import Outbox

FRESH_S = 5
_LONGEST_WAIT_S = 30
_log = logging.getLogger(__name__)


class Link:
    """Its thread owns the connection, and makes a new one after any failure.

    paho's own reconnection would send old messages again as they were, long after they were fresh.
    """

    def __init__(self, broker: Broker, device: str, outbox: Outbox) -> None:
        self.problem: str | None = None
        self._broker, self._device, self._outbox = broker, device, outbox
        self._live: deque[Visit] = deque(maxlen=256)  # decided visits, and any the disk refused
        self._born: dict[tuple[str, str], float] = {}  # by the monotonic clock, while fresh
        self._stats: str | None = None
        self._news, self._closing = threading.Event(), threading.Event()
        self._progress_at = time.monotonic()
        self._sending = True
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    def send(self, visit: Visit) -> None:
        now = time.monotonic()
        fresh = {key: born for key, born in self._born.items() if now - born <= FRESH_S}
        self._born = fresh | {(visit.id, visit.phase): now}
        try:
            (self._outbox.add if visit.phase == "ended" else self._live.append)(visit)
        except StorageError as error:
            _log.warning("%s; the visit is kept in memory", error)
            self._live.append(visit)
        self._news.set()

    def report(self, stats: Mapping[str, object]) -> None:
        waiting = {"outbox": len(self._outbox), "outbox_dropped": self._outbox.dropped}
        self._stats = json.dumps({**stats, **waiting})
        self._news.set()

    def close(self, patience_s: float) -> int:
        """Deliver what waits, unless that stalls for so long. Returns how many visits are left."""
        self._progress_at = time.monotonic()
        while (
            self._sending or self._news.is_set()
        ) and time.monotonic() - self._progress_at < patience_s:
            time.sleep(0.005)
        self._closing.set()
        self._news.set()
        self._thread.join(2)
        return len(self._outbox) + sum(visit.phase == "ended" for visit in self._live.copy())

    def _run(self) -> None:
        self._wait_s = 0.5
        while not self._closing.is_set():
            try:
                with Connection(self._broker, self._device, on_lost=self._news.set) as connection:
                    self._serve(connection)
            except (LinkError, StorageError) as error:
                if self.problem != str(error):
                    _log.warning("%s; trying again", error)
                self.problem, self._sending = str(error), True
                self._closing.wait(self._wait_s * random.uniform(0.5, 1))
                self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)

    def _serve(self, connection: Connection) -> None:
        while not self._closing.is_set():
            self._sending = True
            self._news.clear()
            connection.check()
            if self._send_next(connection):
                self._progress_at = time.monotonic()
                continue
            if self.problem:
                _log.warning("connected to %s", self._broker)
            self.problem, self._sending, self._wait_s = None, False, 0.5
            self._news.wait()

    def _send_next(self, connection: Connection) -> bool:
        if self._live:
            self._send(connection, self._live[0])
            self._live.popleft()
        elif entry := self._outbox.oldest():
            self._send(connection, entry[1])
            self._outbox.remove(entry[0])
        elif stats := self._stats:
            self._stats = None
            connection.publish("stats", stats)
        else:
            return False
        return True

    def _send(self, connection: Connection, visit: Visit) -> None:
        age_s = time.monotonic() - self._born.get((visit.id, visit.phase), float("-inf"))
        if visit.phase == "ended":
            connection.publish("visit", replace(visit, delayed=age_s > FRESH_S).to_json())
        elif age_s < FRESH_S:
            connection.publish("visit", visit.to_json(), expiry_s=max(round(FRESH_S - age_s), 1))
