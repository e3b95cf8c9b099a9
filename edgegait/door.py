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
from edgegait.notes import Notes
from edgegait.pipeline import Pipeline
from edgegait.roster.store import Roster
from edgegait.updates.slots import MEMBERSHIP

_FIRST_RATES_S, _STATS_EVERY_S = 5, 60


class Door:
    def __init__(
        self, folder: Path, broker: Broker, pipeline: Pipeline, stats: Callable[[Delivery], Stats]
    ) -> None:
        settings, self._pipeline, self._measure = pipeline.settings, pipeline, stats
        self._base = f"edgegait/{settings.device}"
        self.link = Link(
            broker, f"edgegait-{settings.device}", availability=f"{self._base}/availability"
        )
        self._roster, self._notes = Roster(folder), Notes(folder)
        self.delivery = Delivery(self.link, settings.device, Outbox(folder))
        self._home = None
        if settings.home_assistant:
            self._home = HomeAssistant(self.link, settings, self._roster, self._notes)
        self._stats_at = 0.0
        self._problem: str | None = None
        self._commands = self._courier = None
        self.link.keep(f"{self._base}/update", encode(Update()))
        if (folder / MEMBERSHIP).exists():
            # A lone door neither listens for a fleet nor loads its code.
            from edgegait.member.commands import Commands
            from edgegait.member.courier import Courier
            from edgegait.member.joining import membership

            bundle = membership(folder)
            self._commands = Commands(folder, bundle, self.link, self._notes, pipeline)
            self._courier = Courier(folder, settings, bundle, self.link, self._notes)
            self._courier.start()
        self.link.start()

    @property
    def paused(self) -> bool:
        return bool(self._home and self._home.paused)

    @property
    def wants_restart(self) -> bool:
        commanded = self._commands and self._commands.wants_restart
        return bool(commanded or (self._courier and self._courier.switched.is_set()))

    def deliver(self, visit: Visit) -> None:
        self.delivery.send(visit)
        if self._home:
            self._home.note(visit)

    def tick(self, problem: str | None) -> None:
        if self._home:
            self._home.tick(occupied=self._pipeline.occupied)
        if self._courier:
            self._courier.follow(self._pipeline.settings)
        if self._commands:
            self._commands.tick(self._stats)
        if time.monotonic() >= self._stats_at or problem != self._problem:
            wait_s = _STATS_EVERY_S if self._stats_at else _FIRST_RATES_S
            self._stats_at, self._problem = time.monotonic() + wait_s, problem
            self.link.keep(f"{self._base}/stats", self._stats())

    def close(self, patience_s: float) -> int:
        """Returns how many visits are still undelivered."""
        if self._courier:
            self._courier.close()
        if self._home:
            self._home.tick(occupied=False)
        self.link.close(patience_s)
        waiting = self.delivery.waiting
        for store in self._roster, self._notes, self.delivery.outbox:
            store.close()
        return waiting

    def _stats(self) -> str:
        return encode(self._measure(self.delivery)).decode()
