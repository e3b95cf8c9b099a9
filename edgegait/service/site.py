"""A running service, as its page sees it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgegait.config import Settings, save_settings
from edgegait.errors import InputError
from edgegait.people.erasure import tidy_history
from edgegait.service.door import Door
from edgegait.web.site import Site
from edgegait.web.viewfinder import Viewfinder


class BoardSite(Site):
    has_cameras = True

    def __init__(self, folder: Path, settings: Settings, doors: Sequence[Door]) -> None:
        super().__init__(folder)
        self._settings, self._doors = settings, doors

    @property
    def settings(self) -> Settings:
        return self._settings

    def doors(self) -> list[dict[str, Any]]:
        return [door.condition() for door in self._doors]

    def door(self, camera: str | None) -> Door:
        """None is the first."""
        if door := next((door for door in self._doors if camera in (None, door.device)), None):
            return door
        raise InputError(f"the cameras are {', '.join(door.device for door in self._doors)}")

    def viewfinder(self, camera: str | None) -> Viewfinder:
        return self.door(camera).view

    def set_review(self, hours: float) -> None:
        change = {"review_hours": save_settings(self.folder, {"review_hours": hours}).review_hours}
        self._settings = self._settings.changed(change)
        for door in self._doors:
            with door.lock:
                door.pipeline.settings = door.pipeline.settings.changed(change)
        tidy_history(self.folder, self._settings)
        if change["review_hours"] != hours:
            raise InputError("the fleet has set review_hours, so it must be changed there")
