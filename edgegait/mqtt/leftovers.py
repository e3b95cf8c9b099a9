"""Clears the retained topics that a door no longer uses, since they may hold names."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from edgegait.mqtt.link import Link
from edgegait.mqtt.topics import Topics
from edgegait.storage.state import StateStore


class Leftovers:
    """A topic stays on record until the broker has answered the request to clear it."""

    def __init__(
        self, links: Sequence[Link], store: StateStore, device: str, in_use: Collection[str]
    ) -> None:
        self._links, self._store, self._in_use = links, store, sorted(in_use)
        # With no record, the entities that were announced show that `device` had them.
        recorded = store.get("retained", [])
        if not recorded and store.get("entities"):
            recorded = Topics(device).retained(home_assistant=True)
        self._stale = [topic for topic in recorded if topic not in in_use]
        store.set_if_possible("retained", self._stale + self._in_use)
        for link in links:
            for topic in self._stale:
                link.clear(topic)

    def tick(self) -> None:
        if self._stale and not any(link.is_clearing for link in self._links):
            self._stale = []
            self._store.set_if_possible("retained", self._in_use)
