"""One connection to the broker, on which each publish waits to be accepted."""

from __future__ import annotations

import queue
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edgegait.errors import EdgegaitError
from edgegait.mqtt.broker import Broker

_KEEPALIVE_S = 20
_ANSWER_S = 10


class LinkError(EdgegaitError):
    """The broker cannot be reached, or has refused something."""


class Connection(AbstractContextManager["Connection"]):
    """Keeps the device's `availability` true. paho's callbacks only pass the broker's answers on."""

    def __init__(self, broker: Broker, device: str, on_lost: Callable[[], None]) -> None:
        self._broker, self._prefix, self._on_lost = broker, f"edgegait/{device}/", on_lost
        self._answers: queue.SimpleQueue[ReasonCode | None] = queue.SimpleQueue()
        self._lost = False
        client = self._client = broker.client(f"edgegait-{device}")
        client.will_set(self._prefix + "availability", "offline", qos=1, retain=True)
        client.on_connect = client.on_publish = lambda _c, _u, _m, reason, _p: self._answers.put(
            reason
        )
        client.on_disconnect = self._lose
        client.on_socket_open = lambda _c, _u, opened: opened.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
        )

    def __enter__(self) -> Connection:
        try:
            self._client.connect(self._broker.host, self._broker.port, _KEEPALIVE_S)
        except OSError as error:
            raise LinkError(f"cannot reach the broker at {self._broker}: {error}") from error
        self._client.loop_start()
        try:
            self._await("the login")
            self.publish("availability", "online", retain=True)
        except LinkError:
            self._hang_up()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(LinkError):
            self.publish("availability", "offline", retain=True)
        self._hang_up()

    def check(self) -> None:
        if self._lost:
            raise LinkError(f"the broker at {self._broker} closed the connection")

    def publish(
        self, topic: str, payload: str, *, retain: bool = False, expiry_s: int | None = None
    ) -> None:
        self.check()
        properties = None
        if expiry_s and self._broker.is_version_5:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = expiry_s
        self._client.publish(self._prefix + topic, payload, 1, retain, properties)
        self._await(f"publishing to {self._prefix}{topic}")

    def _await(self, what: str) -> None:
        try:
            reason = self._answers.get(timeout=_ANSWER_S)
        except queue.Empty:
            reason, self._lost = None, True
        if reason is None:
            raise LinkError(f"the broker at {self._broker} did not answer {what}")
        if reason.is_failure:
            raise LinkError(f"the broker at {self._broker} refused {what}: {reason}")

    def _lose(self, *_: object) -> None:
        self._lost = True
        self._answers.put(None)
        self._on_lost()

    def _hang_up(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()
