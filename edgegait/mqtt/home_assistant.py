"""Keeps Home Assistant's view of the door true."""

from __future__ import annotations

import math
import random
import time
from collections import deque

from msgspec.json import encode
from paho.mqtt.client import MQTTMessage

from edgegait.config import Settings
from edgegait.events import Visit
from edgegait.history.records import Way
from edgegait.mqtt import discovery
from edgegait.mqtt.delivery import FRESH_S
from edgegait.mqtt.link import Link
from edgegait.mqtt.messages import Event, State
from edgegait.mqtt.topics import HOME_ASSISTANT_STATUS, Topics
from edgegait.roster.store import Roster
from edgegait.storage.state import StateStore


class HomeAssistant:
    """Events and the alarm are never retained, so no restart replays a visit."""

    def __init__(
        self,
        link: Link,
        settings: Settings,
        roster: Roster,
        store: StateStore,
        *,
        asks: bool = False,
    ) -> None:
        self._asks = asks
        self._link, self._settings, self._roster, self._store = link, settings, roster, store
        self._topic = Topics(settings.device)
        self._switches = {"muted": store.get("muted", False)}
        if settings.allow_pause:
            self._switches["paused"] = store.get("paused", False)
        self._saved_switches = dict(self._switches)
        self._seen: dict[str, str] = store.get("seen", {})  # uid: time, the latest last
        self._people: dict[str, str] = {}
        self._fired: deque[str] = deque(maxlen=100)
        self._revision: object = None
        self._alarmed_at, self._repeat_at = -math.inf, math.inf
        link.listen(HOME_ASSISTANT_STATUS, self._on_status)
        link.listen(self._topic("set/+"), self._on_switch)
        self.tick(occupied=False)
        link.keep(self._topic("alarm"), "OFF")

    @property
    def paused(self) -> bool:
        return bool(self._switches.get("paused"))

    def note(self, visit: Visit, way: Way | None = None) -> None:
        if visit.id not in self._fired:
            self._fired.append(visit.id)
            event = Event(
                visit.status,
                visit.id,
                visit.person,
                visit.confidence,
                visit.reason,
                visit.direction,
                visit.traits,
                way,
                self._roster.groups(visit.person) if visit.person else [],
            )
            self._link.post(self._topic("event"), encode(event), FRESH_S)
        if visit.status == "stranger" and visit.direction == "approaching":
            self._raise_alarm()
        if visit.phase == "ended" and visit.person and visit.time:  # a decision may be withdrawn
            uid = self._roster.uid(visit.person)
            self._seen = {other: at for other, at in self._seen.items() if other != uid} | (
                {uid: visit.time} if uid else {}
            )
            self._store.set_if_possible("seen", self._seen)

    def tick(self, *, occupied: bool) -> None:
        if (revision := self._roster.revision()) != self._revision:
            self._revision, self._people = revision, self._roster.names()
            self._seen = {uid: at for uid, at in self._seen.items() if uid in self._people}
            self._store.set_if_possible("seen", self._seen)
            self._announce()
        if (switches := dict(self._switches)) != self._saved_switches:
            self._saved_switches = switches
            for name, is_on in switches.items():
                self._store.set_if_possible(name, is_on)
        if time.monotonic() >= self._repeat_at:
            self._repeat_at = math.inf
            self._link.repeat()
        last = self._people.get(next(reversed(self._seen), ""))
        state = State(occupied, last, self._seen, **switches)
        self._link.keep(self._topic("state"), encode(state))

    def _raise_alarm(self) -> None:
        now = time.monotonic()
        if (
            not self._switches["muted"]
            and now - self._alarmed_at >= self._settings.stranger_cooldown_s
        ):
            self._alarmed_at = now
            self._link.post(self._topic("alarm"), "ON", FRESH_S)

    def _announce(self) -> None:
        device, allow_pause = self._settings.device, self._settings.allow_pause
        present = discovery.entities(device, self._people, allow_pause=allow_pause, asks=self._asks)
        entities = discovery.with_removals(present, self._store, "entities")
        self._link.keep(self._topic.discovery, discovery.config(device, entities))

    def _on_status(self, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain:
            self._repeat_at = time.monotonic() + random.uniform(0.5, 3)

    def _on_switch(self, message: MQTTMessage) -> None:
        name = message.topic.rpartition("/")[2]
        if name in self._switches and message.payload in (b"ON", b"OFF") and not message.retain:
            self._switches[name] = message.payload == b"ON"  # `tick` saves it, as we must not wait
