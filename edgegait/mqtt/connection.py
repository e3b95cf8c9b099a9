"""One connection to the broker, on which each publish waits to be accepted."""

from __future__ import annotations

import queue
import socket
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edgegait.errors import EdgegaitError
from edgegait.mqtt.broker import Broker

LARGEST_MESSAGE = 1 << 20  # an MQTT 5 broker sends us nothing larger
_KEEPALIVE_S = 20
_ANSWER_S = 10


class LinkError(EdgegaitError):
    """The broker cannot be reached, or has refused something."""


class RefusedError(LinkError):
    """The broker said no, and the connection still stands."""


class Message(NamedTuple):
    topic: str
    payload: bytes | str
    retain: bool = False
    expiry_s: int | None = None


class Connection(AbstractContextManager["Connection"]):
    """Keeps the `availability` topic true, if any. paho's callbacks only pass things on."""

    def __init__(
        self,
        broker: Broker,
        name: str,
        availability: str | None,
        on_message: Callable[[MQTTMessage], None],
        on_lost: Callable[[], None],
    ) -> None:
        self._broker, self._availability, self._on_lost = broker, availability, on_lost
        self._answers: queue.SimpleQueue[ReasonCode | None] = queue.SimpleQueue()
        self._lost = False
        client = self._client = broker.client(name)
        if availability:
            client.will_set(availability, "offline", qos=1, retain=True)
        client.on_connect = client.on_publish = lambda *call: self._answers.put(call[3])
        client.on_subscribe = lambda *call: self._answers.put(call[3][0])
        client.on_message = lambda *call: on_message(call[2])
        client.on_disconnect = self._lose
        client.on_socket_open = lambda *call: call[2].setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
        )

    def __enter__(self) -> Connection:
        limits = self._properties(PacketTypes.CONNECT, "MaximumPacketSize", LARGEST_MESSAGE)
        try:
            self._client.connect(
                self._broker.host, self._broker.port, _KEEPALIVE_S, properties=limits
            )
        except OSError as error:
            raise LinkError(f"cannot reach the broker at {self._broker}: {error}") from error
        self._client.loop_start()
        try:
            self._await("the login")
        except LinkError:
            self._hang_up()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(LinkError):
            self._say("offline")
        self._hang_up()

    def begin(self, topics: Iterable[str]) -> None:
        """Subscribe before saying `online`, so that no answer to it is missed."""
        for topic in topics:
            self._client.subscribe(topic, qos=1)
            with suppress(RefusedError):  # visits can still go out
                self._await(f"subscribing to {topic}")
        self._say("online")

    def check(self) -> None:
        if self._lost:
            raise LinkError(f"the broker at {self._broker} closed the connection")

    def publish(self, message: Message) -> None:
        self.check()
        expiry = self._properties(PacketTypes.PUBLISH, "MessageExpiryInterval", message.expiry_s)
        self._client.publish(message.topic, message.payload, 1, message.retain, expiry)
        self._await(f"publishing to {message.topic}")

    def _say(self, state: str) -> None:
        if self._availability:
            self.publish(Message(self._availability, state, retain=True))

    def _properties(self, packet: int, name: str, value: int | None) -> Properties | None:
        if not (value and self._broker.is_version_5):
            return None
        properties = Properties(packet)  # type: ignore[no-untyped-call]
        setattr(properties, name, value)
        return properties

    def _await(self, what: str) -> None:
        try:
            reason = self._answers.get(timeout=_ANSWER_S)
        except queue.Empty:
            reason, self._lost = None, True
        if reason is None:
            raise LinkError(f"the broker at {self._broker} did not answer {what}")
        if reason.is_failure:
            raise RefusedError(f"the broker at {self._broker} refused {what}: {reason}")

    def _lose(self, *_: object) -> None:
        self._lost = True
        self._answers.put(None)
        self._on_lost()

    def _hang_up(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()
