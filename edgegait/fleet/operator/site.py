"""A fleet, as its page sees it."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from typing import Any

from edgegait.config import Settings
from edgegait.errors import EdgegaitError
from edgegait.fleet.operator.doors import picture_from_door, teach_at_door
from edgegait.fleet.operator.fleet import Fleet
from edgegait.fleet.operator.overview import Overview
from edgegait.history.records import PastVisit, seconds_of
from edgegait.mqtt.broker import Broker
from edgegait.people.api import People
from edgegait.people.teaching import Answer, Lesson
from edgegait.web.site import Site


class FleetSite(Site):
    def __init__(self, fleet: Fleet, broker: Broker, overview: Overview) -> None:
        super().__init__(fleet.folder)
        self._fleet, self._broker, self._overview = fleet, broker, overview
        # A door refuses a command that is older than one it has obeyed, so they go one at a time.
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    @property
    def settings(self) -> Settings:
        return self._overview.settings

    def doors(self) -> list[dict[str, Any]]:
        heard = dict(self._overview.health)
        devices = sorted({*heard, *self._fleet.doors(), *self._fleet.cameras()})
        return [{"device": name, "online": False, **heard.get(name, {})} for name in devices]

    def is_reviewable(self, visit: PastVisit) -> bool:
        hours = self._overview.health.get(visit.device, {}).get("review_hours") or 0
        return time.time() - seconds_of(visit.time) < 3600 * hours

    def teach(self, people: People, answer: Answer) -> Lesson:
        with self._turn_at(people.past.visit(answer.visit).device):
            return teach_at_door(self._fleet, self._broker, people, answer)

    def picture(self, people: People, visit: PastVisit) -> bytes | None:
        with self._turn_at(visit.device):
            return picture_from_door(self._fleet, self._broker, visit.device, visit.id)

    def _turn_at(self, device: str) -> threading.Lock:
        if not self._overview.health.get(device, {}).get("online"):
            raise EdgegaitError(f"{device} is offline")
        return self._turns[self._fleet.board_of(device)]
