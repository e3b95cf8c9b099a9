"""What the fleet's server hears from its doors: their visits and their health."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from edgegait.config import Settings
from edgegait.errors import StorageError
from edgegait.events import Visit
from edgegait.fleet.operator.fleet import Fleet
from edgegait.fleet.protocol import Report, decode
from edgegait.history.records import way_of
from edgegait.history.store import History
from edgegait.mqtt.link import Link
from edgegait.mqtt.people import PeopleDevice
from edgegait.mqtt.topics import FLEET
from edgegait.roster.store import Roster

TOPICS = "visit", "availability", "stats"
_log = logging.getLogger(__name__)


class _Health(Struct):
    """The part of a door's stats that the page shows."""

    version: str
    fps: float
    outbox: int
    problem: str | None = None
    temperature_c: float | None = None
    review_hours: float = 0


class Overview:
    """`reports` is the server's own mapping, which it keeps up to date."""

    def __init__(self, fleet: Fleet, link: Link, reports: Mapping[str, Report]) -> None:
        self.settings = Settings.load(fleet.folder)
        self.health: dict[str, dict[str, Any]] = defaultdict(dict)  # by device
        self._fleet, self._reports, self._roster = fleet, reports, Roster(fleet.folder)
        self._history = History(self._roster)
        self._people = PeopleDevice(link, FLEET.device, self._roster, fleet.store)

    def hear(self, device: str, topic: str, payload: bytes) -> None:
        if not payload:  # The topic has been cleared.
            self.health.pop(device, None)
        elif topic == "availability":
            self.health[device]["online"] = payload == b"online"
        elif topic == "stats":
            self.health[device].update(asdict(decode(payload, _Health)))
        else:
            self._record(device, decode(payload, Visit))

    def tick(self) -> None:
        try:
            is_shown = self.settings.home_assistant
            self._people.tick(knows_sides=any(self._sides().values()), is_shown=is_shown)
        except StorageError as error:
            _log.warning("%s", error)

    def close(self) -> None:
        for each in self._people, self._history, self._roster:
            each.close()

    def _record(self, device: str, visit: Visit) -> None:
        """A door may speak only for itself."""
        is_ours = visit.device == device and not self._fleet.is_revoked(
            self._fleet.board_of(device)
        )
        if is_ours and visit.phase == "ended" and self.settings.history_s:
            try:
                self._history.add(visit, way_of(visit.direction, self._sides().get(device)))
            except StorageError as error:
                _log.warning("%s", error)

    def _sides(self) -> dict[str, Any]:
        return {
            device: placement.get("camera_side")
            for door, report in self._reports.items()
            for device, placement in ({door: report.placement} | report.cameras).items()
        }
