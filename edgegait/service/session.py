"""Everything that the service says and hears over MQTT."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from msgspec.json import encode

from edgegait.events import Visit
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.delivery import Delivery
from edgegait.mqtt.home_assistant import HomeAssistant
from edgegait.mqtt.link import Link
from edgegait.mqtt.messages import Stats, Update
from edgegait.mqtt.outbox import Outbox
from edgegait.mqtt.topics import Topics
from edgegait.pipeline import Pipeline
from edgegait.roster.store import Roster
from edgegait.storage.slots import MEMBERSHIP
from edgegait.storage.state import StateStore

_FIRST_RATES_S, _STATS_EVERY_S = 5, 60


class MqttSession:
    def __init__(
        self, folder: Path, broker: Broker, pipeline: Pipeline, stats: Callable[[Delivery], Stats]
    ) -> None:
        settings, self._pipeline, self._measure = pipeline.settings, pipeline, stats
        self._topic = Topics(settings.device)
        self.link = Link(
            broker, f"edgegait-{settings.device}", availability=self._topic("availability")
        )
        self._roster, self._store = Roster(folder), StateStore(folder)
        self.delivery = Delivery(self.link, settings.device, Outbox(folder))
        self._home = None
        if settings.home_assistant:
            self._home = HomeAssistant(self.link, settings, self._roster, self._store)
        self._stats_at = 0.0
        self._problem: str | None = None
        self._commands = self._updater = None
        self.link.keep(self._topic("update"), encode(Update()))
        if (folder / MEMBERSHIP).exists():
            # A lone door neither listens for a fleet nor loads its code.
            from edgegait.fleet.device.commands import Commands
            from edgegait.fleet.device.joining import membership
            from edgegait.fleet.device.updater import Updater

            bundle = membership(folder)
            self._commands = Commands(folder, bundle, self.link, self._store, pipeline)
            self._updater = Updater(folder, settings, bundle, self.link, self._store)
            self._updater.start()
        self.link.start()

    @property
    def paused(self) -> bool:
        return bool(self._home and self._home.paused)

    @property
    def wants_restart(self) -> bool:
        commanded = self._commands and self._commands.wants_restart
        return bool(commanded or (self._updater and self._updater.switched.is_set()))

    def deliver(self, visit: Visit) -> None:
        self.delivery.send(visit)
        if self._home:
            self._home.note(visit)

    def tick(self, problem: str | None) -> None:
        if self._home:
            self._home.tick(occupied=self._pipeline.occupied)
        if self._updater:
            self._updater.follow(self._pipeline.settings)
        if self._commands:
            self._commands.tick(self._stats)
        if time.monotonic() >= self._stats_at or problem != self._problem:
            wait_s = _STATS_EVERY_S if self._stats_at else _FIRST_RATES_S
            self._stats_at, self._problem = time.monotonic() + wait_s, problem
            self.link.keep(self._topic("stats"), self._stats())

    def close(self, patience_s: float) -> int:
        """Returns how many visits are still undelivered."""
        if self._updater:
            self._updater.close()
        if self._home:
            self._home.tick(occupied=False)
        self.link.close(patience_s)
        waiting = self.delivery.waiting
        for store in self._roster, self._store, self.delivery.outbox:
            store.close()
        return waiting

    def _stats(self) -> str:
        return encode(self._measure(self.delivery)).decode()
