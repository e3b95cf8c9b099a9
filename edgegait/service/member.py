"""The service's part in a fleet. A door that is in none neither listens nor loads this."""

from __future__ import annotations

from collections.abc import Sequence

from edgegait.fleet.device.commands import Board, Commands
from edgegait.fleet.device.joining import membership
from edgegait.fleet.device.updater import Updater
from edgegait.service.door import Door
from edgegait.service.session import link_of
from edgegait.storage.state import StateStore


class Member:
    """The fleet knows the board by its top-level `device`, which need not be a camera's name."""

    def __init__(self, board: Board, doors: Sequence[Door], store: StateStore) -> None:
        folder, settings, bundle = board.folder, board.settings, membership(board.folder)
        own = next((door.session for door in doors if door.device == settings.device), None)
        self.link = own.link if own else link_of(folder, settings)
        self.updater = Updater(folder, settings, bundle, self.link, store)
        self._doors, self._commands = doors, Commands(board, bundle, self.link, store)

    @property
    def wants_restart(self) -> bool:
        return self._commands.wants_restart or self.updater.switched.is_set()

    def tick(self) -> None:
        self._commands.tick()
        self.updater.follow([door.pipeline.settings for door in self._doors])
        for door in self._doors:
            if door.session and door.session.link is not self.link:
                door.session.show_update(self.updater.update)
