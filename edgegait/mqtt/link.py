"""A lasting link to the broker, on a thread of its own."""

from __future__ import annotations

import logging
import math
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from edgegait.errors import StorageError
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.connection import Connection, LinkError, Message, RefusedError

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 30
_MOST_POSTS = 1024
_LASTING_S, _SUSPICIOUS_DROPS = 90, 3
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
        self._stale: deque[str] = deque()  # retained topics to clear
        self._drops = 0  # brief connections in a row
        self._refusals: set[str] = set()
        self._news, self._closing = threading.Event(), threading.Event()
        self._busy, self._progress_at, self._wait_s = True, 0.0, _FIRST_WAIT_S
        self._connected_at = 0.0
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

    def withdraw(self, *topics: str) -> None:
        """Drop what has been posted to these topics and not yet sent."""
        self._drop(lambda message, _: message.topic in topics)

    def clear(self, topic: str) -> None:
        """Have the broker drop what it retains there, once."""
        self._stale.append(topic)
        self.wake()

    @property
    def is_clearing(self) -> bool:
        return bool(self._stale)

    @property
    def rivalry(self) -> str | None:
        """A broker closes a connection when another comes with its name, and may not say why."""
        if self._drops < _SUSPICIOUS_DROPS or not self._name:
            return None
        if self.connected.is_set() and time.monotonic() - self._connected_at > _LASTING_S:
            return None
        return (
            f"the broker keeps closing the connection of {self._name}, as it does when two doors"
            " have the same `device`"
        )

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
                    self._retained, self._connected_at = {}, time.monotonic()
                    connection.begin(self._handlers)
                    self.connected.set()
                    self._serve(connection)
            except (LinkError, StorageError) as error:
                self._back_off(error)

    def _back_off(self, error: Exception) -> None:
        was_brief = self._connected_at and time.monotonic() - self._connected_at < _LASTING_S
        is_dropped = (
            was_brief and isinstance(error, LinkError) and not isinstance(error, RefusedError)
        )
        self._drops, self._connected_at = self._drops + 1 if is_dropped else 0, 0.0
        self.connected.clear()
        if self.problem != (problem := self.rivalry or str(error)):
            _log.warning("%s; trying again", problem)
        self.problem, self._busy = problem, True
        self._drop(lambda _, deadline: deadline < time.monotonic())
        # Connecting resets the wait, so two rivals need one that grows with each drop.
        wait_s = max(self._wait_s, _FIRST_WAIT_S * 2 ** min(self._drops - 1, 10))
        self._closing.wait(min(wait_s, _LONGEST_WAIT_S) * random.uniform(0.5, 1))
        self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)

    def _drop(self, is_unwanted: Callable[[Message, float], bool]) -> None:
        for post in self._posts.copy():
            if is_unwanted(*post):
                with suppress(ValueError):  # it has just been sent
                    self._posts.remove(post)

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
        kept, post = self._kept, None
        with suppress(IndexError):
            post = self._posts.popleft()
        if post:
            message, deadline = post
            if (left_s := deadline - time.monotonic()) <= 0:
                return True
            message = message._replace(expiry_s=math.ceil(left_s))
        elif self._stale:
            self._publish(connection, Message(self._stale[0], b"", retain=True))
            self._stale.popleft()
            return True
        elif topic := next((t for t in kept if kept[t] != self._retained.get(t)), None):
            message, self._retained[topic] = Message(topic, kept[topic], retain=True), kept[topic]
        else:
            return False
        self._publish(connection, message)
        return True

    def _publish(self, connection: Connection, message: Message) -> None:
        try:
            connection.publish(message)
        except RefusedError as error:  # one forbidden topic must not hold up the others
            if message.topic not in self._refusals:
                _log.warning("%s", error)
            self._refusals.add(message.topic)
