"""Asks doors things: signed commands, and what the broker retains of them."""

from __future__ import annotations

import queue
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from paho.mqtt.client import MQTTMessage

from edgegait.errors import EdgegaitError, InputError
from edgegait.fleet.operator.fleet import Fleet
from edgegait.fleet.protocol import Command, Reply, decode, signed
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.connection import Connection, Message
from edgegait.mqtt.topics import ANY_DEVICE, Topics, parse

_VALID_S, _ANSWER_S, _QUIET_S = 120, 20, 0.5


@contextmanager
def _listening(
    broker: Broker, *topics: str
) -> Iterator[tuple[Connection, queue.Queue[MQTTMessage]]]:
    messages: queue.Queue[MQTTMessage] = queue.Queue()
    with Connection(broker, "", None, messages.put, lambda: None) as connection:
        connection.begin(topics)
        yield connection, messages


def command(fleet: Fleet, broker: Broker, door: str, action: Any, takes_s: float = 0) -> Reply:
    """Raises if the door refuses it or is silent."""
    if fleet.is_revoked(door):
        raise InputError(f"{door} is revoked")
    order = Command(uuid.uuid4().hex, door, time.time(), time.time() + _VALID_S, action)
    with _listening(broker, Topics(door)("reply")) as (connection, replies):
        connection.publish(
            Message(Topics(door)("command"), signed(order, fleet.keys.signing), expiry_s=_VALID_S)
        )
        deadline, unattributed = time.monotonic() + _ANSWER_S + takes_s, None
        while (left_s := deadline - time.monotonic()) > 0:
            with suppress(queue.Empty, InputError):
                reply = decode(replies.get(timeout=left_s).payload, Reply)
                if reply.id == order.id and reply.ok:
                    return reply
                if reply.id in (order.id, None):  # a door that cannot verify us cannot quote the id
                    unattributed = reply.text
                    break
    raise EdgegaitError(f"{door}: {unattributed or 'no reply; it may be offline, or in no fleet'}")


def retained(broker: Broker) -> dict[str, dict[str, bytes]]:
    """By door, its availability, stats and update."""
    found: dict[str, dict[str, bytes]] = defaultdict(dict)
    with (
        _listening(broker, *(ANY_DEVICE(t) for t in ("availability", "stats", "update"))) as (
            _,
            messages,
        ),
        suppress(queue.Empty),
    ):
        # Live messages come in between, so only retained ones show that more is on its way.
        deadline = time.monotonic() + _QUIET_S
        while (left_s := deadline - time.monotonic()) > 0:
            if (message := messages.get(timeout=left_s)).retain:
                deadline = time.monotonic() + _QUIET_S
            door, topic = parse(message.topic)
            if message.payload:  # an empty one clears a topic
                found[door][topic] = bytes(message.payload)
    return found
