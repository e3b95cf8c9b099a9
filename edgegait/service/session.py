"""Everything that one camera says and hears over MQTT."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from msgspec.json import encode

from edgegait.config import Settings
from edgegait.events import Visit
from edgegait.history.records import Way
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.delivery import Delivery
from edgegait.mqtt.home_assistant import HomeAssistant
from edgegait.mqtt.link import Link
from edgegait.mqtt.messages import Stats, Update
from edgegait.mqtt.outbox import Outbox
from edgegait.mqtt.topics import Topics
from edgegait.roster.store import Roster
from edgegait.service.answers import Answers
from edgegait.storage.slots import MEMBERSHIP
from edgegait.storage.state import StateStore

_FIRST_RATES_S, _STATS_EVERY_S = 5, 60


def link_of(folder: Path, settings: Settings) -> Link:
    """Each device has a connection of its own, since a connection has only one last will."""
    name, availability = f"edgegait-{settings.device}", Topics(settings.device)("availability")
    return Link(Broker(settings, folder), name, availability=availability)


class MqttSession:
    """`board` holds the settings of the whole service. Whoever made the session starts its link."""

    def __init__(self, folder: Path, board: Settings, settings: Settings) -> None:
        device = settings.device
        self.link, self._topic = link_of(folder, settings), Topics(device)
        self._roster = Roster(folder)
        self._store = StateStore(folder, f"camera/{device}/" if device in board.cameras else "")
        outbox = Outbox(folder, others=[name for name in board.devices if name != device])
        self.delivery = Delivery(self.link, device, outbox, self._roster)
        # In a fleet, only a signed command may teach.
        asks = settings.allow_teaching and not (folder / MEMBERSHIP).exists()
        self.answers = Answers(folder, board, device, self.link) if asks else None
        self._home = None
        if settings.home_assistant:
            self._home = HomeAssistant(self.link, settings, self._roster, self._store, asks=asks)
        self._stats_at = 0.0
        self._problem: str | None = None
        self._revision, self._names = self._roster.revision(), self._roster.consenting()
        self.show_update(encode(Update()))

    @property
    def paused(self) -> bool:
        return bool(self._home and self._home.paused)

    def deliver(self, visit: Visit, way: Way | None = None) -> None:
        self.delivery.send(visit)
        if self._home:
            self._home.note(visit, way)

    def show_update(self, update: bytes) -> None:
        self.link.keep(self._topic("update"), update)

    def tick(self, problem: str | None, stats: Callable[[], Stats], *, occupied: bool) -> None:
        self._follow_roster()
        if self._home:
            self._home.tick(occupied=occupied)
        if time.monotonic() >= self._stats_at or problem != self._problem:
            wait_s = _STATS_EVERY_S if self._stats_at else _FIRST_RATES_S
            self._stats_at, self._problem = time.monotonic() + wait_s, problem
            self.link.keep(self._topic("stats"), encode(stats()))

    def finish(self, patience_s: float) -> int:
        """Deliver what waits, hang up, and return how many visits are still undelivered."""
        try:
            if self._home:
                self._home.tick(occupied=False)
        finally:
            self.link.close(patience_s)
        self.delivery.follow_consent()
        self.delivery.save()
        return self.delivery.waiting

    def close(self) -> None:
        for store in self._roster, self._store, self.delivery.outbox:
            store.close()

    def _follow_roster(self) -> None:
        if (revision := self._roster.revision()) != self._revision:
            self.delivery.follow_consent()
            if self._names - (names := self._roster.consenting()):
                naming = "visit", "event", "question", "picture"
                self.link.withdraw(*(self._topic(level) for level in naming))
            self._revision, self._names = revision, names
