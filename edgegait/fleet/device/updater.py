"""Fetches the fleet's roster and releases, on a thread of its own, whenever there is news."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec

from edgegait.config import COMMANDED, PLACEMENT, Settings
from edgegait.errors import EdgegaitError
from edgegait.fleet.device.pull import Puller
from edgegait.fleet.device.roster_sync import lacking, sync_roster
from edgegait.fleet.protocol import Bundle, Report, Seal
from edgegait.mqtt.link import Link
from edgegait.mqtt.messages import LONGEST_SUMMARY, Update
from edgegait.mqtt.topics import NEWS, Topics
from edgegait.roster.records import MIGRATIONS
from edgegait.storage.files import read_json
from edgegait.storage.slots import Installed, Slots, State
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
        test: SelfTest | None = None,
    ) -> None:
        self.switched = threading.Event()  # a new release waits for a restart
        self._folder, self._settings, self._bundle, self._link = folder, settings, bundle, link
        self._news, self._closed = threading.Event(), threading.Event()
        self._test = test or partial(self_test, stop=self._closed)
        self._store, self._slots = store, Slots(folder)
        self._puller, self._topic = Puller(link, settings.device), Topics(settings.device)
        self._thread = threading.Thread(target=self._run, name="updater", daemon=True)
        self._cameras: Sequence[Settings] = ()
        self._reporting = threading.Lock()
        self._latest = self._slots.state.current.number
        link.listen(NEWS, lambda _: self._news.set())
        self._report()

    def start(self) -> None:
        self._thread.start()

    def follow(self, cameras: Sequence[Settings]) -> None:
        """The fleet keeps what the installer's page has set, for a new board."""
        if cameras != self._cameras:
            self._cameras = cameras
            self.report()

    def close(self) -> None:
        """Ends any download or self-test, and returns once the thread has let go of the files."""
        self._closed.set()
        self._news.set()
        self._puller.close()
        if self._thread.ident:
            self._thread.join()

    def _run(self) -> None:
        while self._slots.state.on_trial and not self._closed.wait(0.1):
            pass  # the idle slot holds the way back until the trial is over
        self._report()
        wait_s = _LOOK_EVERY_S
        while not self._closed.is_set():
            self._news.wait(wait_s)
            self._news.clear()
            if self._closed.is_set():
                return
            troubles = [
                trouble for errand in (self._sync, self._update) if (trouble := self._try(errand))
            ]
            if self._slots.state.on_trial:
                self.switched.set()
                return
            self._report("; ".join(dict.fromkeys(troubles)))
            wait_s = _RETRY_S if troubles else _LOOK_EVERY_S
            self._closed.wait(0.2)  # news is unsigned, so it must not keep the door busy

    def _try(self, errand: Callable[[], None]) -> str | None:
        try:
            errand()
        except (EdgegaitError, OSError) as error:
            if not self._closed.is_set():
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
        if self._closed.is_set():
            return
        state = self._slots.state
        proven = _proven(state)
        summary = (trouble or state.last_failure)[:LONGEST_SUMMARY]
        update = Update(
            str(proven.number), str(self._latest), summary, in_progress or state.on_trial
        )
        self.update = msgspec.json.encode(update)
        self._link.keep(self._topic("update"), self.update)
        self.report()

    def report(self) -> None:
        """Tell the fleet what this door holds. Any thread may call it."""
        with self._reporting:
            self._link.keep(self._topic("report"), msgspec.json.encode(self._holdings()))

    def _holdings(self) -> Report:
        state, board = self._slots.state, self._settings
        cameras = {name: board.camera(name) for name in (board.device, *board.cameras)}
        cameras |= {camera.device: camera for camera in self._cameras}
        return Report(
            installed=_proven(state).serial,
            failed=[serial for serial in state.strikes if state.is_barred(serial)],
            roster=self._store.get("roster", ""),
            forgotten=bytes.fromhex(self._store.get("forgotten", "")),
            commanded=read_json(self._folder / COMMANDED, dict, missing={}),
            placement={} if board.device in board.cameras else _placement(cameras[board.device]),
            cameras={name: _placement(cameras[name]) for name in board.cameras},
            lacks=len(lacking(self._folder, self._store)),
            roster_version=len(MIGRATIONS),
        )


def _proven(state: State) -> Installed:
    return state.fallback if state.on_trial and state.fallback else state.current


def _placement(camera: Settings) -> dict[str, object]:
    usual = Settings()
    return {k: v for k in sorted(PLACEMENT) if (v := getattr(camera, k)) != getattr(usual, k)}
