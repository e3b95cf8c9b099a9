"""A lasting link to the broker, on a thread of its own."""

from __future__ import annotations

import logging
import math
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from edgegait.errors import StorageError
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.connection import Connection, LinkError, Message, RefusedError

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 30
_MOST_POSTS = 1024
_log = logging.getLogger(__name__)

Handler = Callable[[MQTTMessage], None]


class Backlog(Protocol):
    def send_oldest(self, publish: Callable[[Message], None]) -> bool:
        """False if nothing waits. An entry stays if `publish` raises."""


class Link:
    """Sends what is live first, then retained states, then the backlog.

    It makes a new connection after any failure. paho's own reconnection would send old messages
    again as they were, long after they were fresh.
    """

    def __init__(self, broker: Broker, name: str = "", *, availability: str | None = None) -> None:
        self.problem: str | None = None
        self.connected = threading.Event()
        self.backlog: Backlog | None = None
        self._broker, self._name, self._availability = broker, name, availability
        self._handlers: dict[str, Handler] = {}
        self._posts: deque[tuple[Message, float]] = deque(maxlen=_MOST_POSTS)
        self._kept: dict[str, bytes | str] = {}
        self._retained: dict[str, bytes | str] = {}  # what this connection has sent of _kept
        self._refusals: set[str] = set()
        self._news, self._closing = threading.Event(), threading.Event()
        self._busy, self._progress_at, self._wait_s = True, 0.0, _FIRST_WAIT_S
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    def listen(self, topic: str, handler: Handler) -> None:
        """Before `start`. The handler runs on the network thread, so it must not wait."""
        self._handlers[topic] = handler

    def start(self) -> None:
        self._thread.start()

    def post(self, topic: str, payload: bytes | str, fresh_s: float = 60) -> None:
        """Send once. Past `fresh_s`, neither we nor an MQTT 5 broker deliver it."""
        self._posts.append((Message(topic, payload), time.monotonic() + fresh_s))
        self.wake()

    def keep(self, topic: str, payload: bytes | str) -> None:
        """Have the broker retain this, now and after each reconnection."""
        if self._kept.get(topic) != payload:
            self._kept = self._kept | {topic: payload}
            self.wake()

    def repeat(self) -> None:
        self._retained = {}
        self.wake()

    def wake(self) -> None:
        self._news.set()

    def close(self, patience_s: float) -> None:
        """Deliver what waits, unless that stalls for so long."""
        self._progress_at = time.monotonic()
        while (
            self._news.is_set() or self._busy
        ) and time.monotonic() - self._progress_at < patience_s:
            time.sleep(0.005)
        self._closing.set()
        self.wake()
        self._thread.join(2)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                with Connection(
                    self._broker, self._name, self._availability, self._receive, self.wake
                ) as connection:
                    self._retained = {}
                    connection.begin(self._handlers)
                    self.connected.set()
                    self._serve(connection)
            except (LinkError, StorageError) as error:
                self.connected.clear()
                if self.problem != str(error):
                    _log.warning("%s; trying again", error)
                self.problem, self._busy = str(error), True
                self._closing.wait(self._wait_s * random.uniform(0.5, 1))
                self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)

    def _receive(self, message: MQTTMessage) -> None:
        try:
            for topic, handler in self._handlers.items():
                if topic_matches_sub(topic, message.topic):
                    handler(message)
        except Exception:  # it would end paho's thread while the client still looked connected
            _log.exception("a message could not be handled")

    def _serve(self, connection: Connection) -> None:
        while not self._closing.is_set():
            self._busy = True
            self._news.clear()
            connection.check()
            if self._send_current(connection):
                continue
            if self.backlog and self.backlog.send_oldest(connection.publish):
                self._progress_at = time.monotonic()
                continue
            if self.problem:
                _log.warning("connected to %s", self._broker)
            self.problem, self._busy, self._wait_s = None, False, _FIRST_WAIT_S
            self._news.wait()

    def _send_current(self, connection: Connection) -> bool:
        kept = self._kept
        if self._posts:
            message, deadline = self._posts.popleft()
            if (left_s := deadline - time.monotonic()) <= 0:
                return True
            message = message._replace(expiry_s=math.ceil(left_s))
        elif topic := next((t for t in kept if kept[t] != self._retained.get(t)), None):
            message, self._retained[topic] = Message(topic, kept[topic], retain=True), kept[topic]
        else:
            return False
        try:
            connection.publish(message)
        except RefusedError as error:  # one forbidden topic must not hold up the others
            if message.topic not in self._refusals:
                _log.warning("%s", error)
            self._refusals.add(message.topic)
        return True
