"""Fetches the fleet's roster and releases, on a thread of its own, whenever there is news."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from edgegait.config import COMMANDED, PLACEMENT, Settings
from edgegait.errors import EdgegaitError
from edgegait.fleet.device.pull import Puller
from edgegait.fleet.device.roster_sync import sync_roster
from edgegait.fleet.protocol import Bundle, Report, Seal
from edgegait.mqtt.link import Link
from edgegait.mqtt.messages import LONGEST_SUMMARY, Update
from edgegait.mqtt.topics import NEWS, Topics
from edgegait.storage.files import read_json
from edgegait.storage.slots import Slots
from edgegait.storage.state import StateStore
from edgegait.updates.download import Download
from edgegait.updates.installer import SelfTest, install, self_test

_LOOK_EVERY_S, _RETRY_S = 6 * 3600, 600
_log = logging.getLogger(__name__)


class Updater:
    def __init__(
        self,
        folder: Path,
        settings: Settings,
        bundle: Bundle,
        link: Link,
        store: StateStore,
        test: SelfTest = self_test,
    ) -> None:
        self.switched = threading.Event()  # a new release waits for a restart
        self._folder, self._settings, self._bundle, self._link = folder, settings, bundle, link
        self._store, self._test, self._slots = store, test, Slots(folder)
        self._puller, self._topic = Puller(link, settings.device), Topics(settings.device)
        self._news, self._closed = threading.Event(), False
        self._latest = self._slots.state.current.number
        link.listen(NEWS, lambda _: self._news.set())
        self._report()

    def start(self) -> None:
        threading.Thread(target=self._run, name="updater", daemon=True).start()

    def follow(self, settings: Settings) -> None:
        """The fleet keeps what the installer's page has set, for a new board."""
        if settings is not self._settings:
            self._settings = settings
            self._report()

    def close(self) -> None:
        self._closed = True
        self._news.set()

    def _run(self) -> None:
        while self._slots.state.on_trial and not self._closed:  # the idle slot is the way back
            time.sleep(0.1)
        self._report()
        wait_s = _LOOK_EVERY_S
        while not self._closed:
            self._news.wait(wait_s)
            self._news.clear()
            if self._closed:
                return
            troubles = [
                trouble for errand in (self._sync, self._update) if (trouble := self._try(errand))
            ]
            if self._slots.state.on_trial:
                self.switched.set()
                return
            self._report("; ".join(dict.fromkeys(troubles)))
            wait_s = _RETRY_S if troubles else _LOOK_EVERY_S
            time.sleep(0.2)  # news is unsigned, so it must not keep the door busy

    def _try(self, errand: Callable[[], None]) -> str | None:
        try:
            errand()
        except (EdgegaitError, OSError) as error:
            if not self._closed:
                _log.warning("fleet: %s", error)
            return str(error)
        except Exception as error:  # this thread is the only way in which a fix can arrive
            _log.exception("fleet")
            return repr(error)
        return None

    def _sync(self) -> None:
        if self._bundle.door_key:
            seal = Seal(self._bundle.door_key, self._bundle.seal_key)
            sync_roster(self._folder, self._bundle, seal, self._puller, self._store)

    def _update(self) -> None:
        state = self._slots.state
        download = Download(self._slots.folder, self._bundle.root, self._puller)
        release = download.release()
        if release and release.serial > state.current.serial:
            self._latest = release.number
            if not state.is_barred(release.serial):
                self._report(in_progress=True)
                files = download.files(release)
                install(self._folder, release, files, self._settings.trial_s, self._test)

    def _report(self, trouble: str = "", *, in_progress: bool = False) -> None:
        if self._closed:
            return
        state = self._slots.state
        proven = state.fallback if state.on_trial and state.fallback else state.current
        summary = (trouble or state.last_failure)[:LONGEST_SUMMARY]
        update = Update(
            str(proven.number), str(self._latest), summary, in_progress or state.on_trial
        )
        self._link.keep(self._topic("update"), msgspec.json.encode(update))
        report = Report(
            installed=proven.serial,
            failed=[serial for serial in state.strikes if state.is_barred(serial)],
            roster=self._store.get("roster", ""),
            forgotten=bytes.fromhex(self._store.get("forgotten", "")),
            commanded=read_json(self._folder / COMMANDED, dict, missing={}),
            placement={
                k: v
                for k in sorted(PLACEMENT)
                if (v := getattr(self._settings, k)) != getattr(Settings(), k)
            },
        )
        self._link.keep(self._topic("report"), msgspec.json.encode(report))
