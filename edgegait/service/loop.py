"""The service: runs a door for each camera, and watches over them from the main thread."""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.json import encode

from edgegait.capture.sources import Source
from edgegait.config import Settings
from edgegait.errors import EdgegaitError, StorageError
from edgegait.events import Visit
from edgegait.mqtt.leftovers import Leftovers
from edgegait.mqtt.people import PeopleDevice
from edgegait.mqtt.topics import Topics
from edgegait.people.erasure import erase_lapsed, tidy_history
from edgegait.pipeline import Pipeline
from edgegait.roster.store import Roster
from edgegait.service.door import Door
from edgegait.service.site import BoardSite
from edgegait.service.watchdog import Watchdog
from edgegait.storage.damage import DamagedError, recent_damage
from edgegait.storage.files import locked
from edgegait.storage.slots import MEMBERSHIP
from edgegait.storage.state import StateStore
from edgegait.updates.heartbeat import Heartbeat
from edgegait.web.invitation import Invitation
from edgegait.web.page import InstallersPage, OwnersPage

if TYPE_CHECKING:
    from edgegait.service.member import Member

LOCK = "service.lock"
_TICK_S, _NOTICE_S, _SWEEP_S = 1, 5, 600  # each wake-up counts on an idle board
_STARTING_TICK_S = 0.1
_REVIEW_S = 60  # What review keeps outlives its time by this at most, or by a tenth of that time.
_LIVELY_S = 3  # a door ticks at least each second, with or without frames
_HUNG_S = 600  # how long one hung camera waits for a restart, which interrupts the others
_JOIN_S = 5
_PATIENCE_S = 15  # for a silent broker, once a file has ended
_PATIENCE_WHEN_STOPPED_S = 2
_log = logging.getLogger(__name__)


class Service:
    """Watches every camera in `settings`, or `only` one. `run` closes it when it returns."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        open_source: Callable[[Settings], Source],
        show: Callable[[Visit], None],
        *,
        loop: bool = False,
        only: str | None = None,
    ) -> None:
        self.folder, self.settings, self.wants_restart = folder, settings, False
        devices = [only] if only else settings.devices
        with ExitStack() as stack:
            # Two services would each deliver the other's visits.
            busy = f"another service uses {folder}; for several cameras, see [cameras.NAME]"
            stack.enter_context(locked(folder / LOCK, or_else=busy))
            self._roster = stack.enter_context(closing(Roster(folder)))
            self._store = stack.enter_context(closing(StateStore(folder)))
            # Each camera may be embedding the roster, and faces must still find a free thread.
            pool = stack.enter_context(ThreadPoolExecutor(len(devices) + 1, "slow-work"))
            self.doors: list[Door] = []
            for name in devices:
                alone = len(devices) == 1
                door = Door(folder, settings, name, open_source, show, pool, loop=loop, alone=alone)
                self.doors.append(stack.enter_context(closing(door)))
            self._site = BoardSite(folder, settings, self.doors)
            self._installers_page = stack.enter_context(closing(InstallersPage(self._site)))
            self._owners_page = stack.enter_context(closing(OwnersPage(self._site)))
            self._member = self._join_fleet()
            self._people = self._people_device(stack)
            self._resources = stack.pop_all()
        self._sessions = [door.session for door in self.doors if door.session]
        self._links = [session.link for session in self._sessions]
        if self._member and self._member.link not in self._links:
            self._links.append(self._member.link)
        self._heartbeat, self._watchdog = Heartbeat(), Watchdog()
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()  # safe in a signal handler
        self._running, self._stopped = set(self.doors), False
        self._crash: BaseException | None = None
        self._revision: object = None
        self._is_up = False
        self._notice_at = self._sweep_at = self._review_at = 0.0
        self._all_well_at = time.monotonic()

    def run(self, *, while_page_is_open: bool = False) -> None:
        """Until the sources end, `stop` is called, or the fleet asks for a restart."""
        threads = [
            threading.Thread(target=self._run_door, args=[door], name=door.device, daemon=True)
            for door in self.doors
        ]
        with self._resources, self._noticing_crashes():
            leftovers = self._links and self._leftovers()
            self._tend_files()
            for link in self._links:
                link.start()
            for thread in threads:
                thread.start()
            if self._member:
                self._member.updater.start()
            try:
                while not self._stopped and any(door.has_source for door in self._running.copy()):
                    self._tick()
                    if leftovers:
                        leftovers.tick()
                    if while_page_is_open and not self._installers_page.is_open:
                        self.stop()
                    with suppress(queue.Empty):
                        self._news.get(timeout=_TICK_S if self._is_up else _STARTING_TICK_S)
            finally:
                undelivered = self._wind_down(threads)
            if leftovers:
                leftovers.tick()
        if self._crash:
            raise self._crash
        failure = next((door.failure for door in self.doors if door.failure), undelivered)
        if failure and not self._stopped:
            raise failure

    def stop(self) -> None:
        self._stopped = True
        self.wake()

    def wake(self) -> None:
        self._news.put(None)

    def close(self) -> None:
        self._resources.close()

    def open_page(self, invitation: Invitation) -> None:
        self._installers_page.open(invitation)

    def status(self) -> str:
        """The stats of a lone camera, or those of several by name."""
        stats = {door.device: door.stats() for door in self.doors if door.session}
        return encode(stats if self.settings.cameras else stats[self.settings.device]).decode()

    @contextmanager
    def pipeline(self, camera: str | None) -> Iterator[Pipeline]:
        with (door := self._site.door(camera)).lock:
            yield door.pipeline

    def _join_fleet(self) -> Member | None:
        if not (self.settings.broker and (self.folder / MEMBERSHIP).exists()):
            return None
        from edgegait.service.member import Member

        return Member(self, self.doors, self._store)

    def _people_device(self, stack: ExitStack) -> PeopleDevice | None:
        session = self.doors[0].session
        if self._member or not (session and self.settings.home_assistant):
            return None
        device = PeopleDevice(session.link, self.doors[0].device, self._roster, self._store)
        return stack.enter_context(closing(device))

    def _show_people(self) -> None:
        if self._people:
            sides = (door.pipeline.settings.camera_side for door in self.doors)
            with suppress(StorageError):  # It is tried again at the next tick.
                self._people.tick(knows_sides=any(sides))

    def _leftovers(self) -> Leftovers:
        board, shown = self.settings, self.settings.home_assistant
        in_use = {t for name in board.devices for t in Topics(name).retained(home_assistant=shown)}
        if self._member:
            in_use |= {*Topics(board.device).retained(home_assistant=False)}
        if self._people:
            in_use |= {*Topics(self.doors[0].device).retained_of_people}
        return Leftovers(self._links, self._store, board.device, in_use)

    def _run_door(self, door: Door) -> None:
        door.run()
        self._running.discard(door)
        self.wake()

    @contextmanager
    def _noticing_crashes(self) -> Iterator[None]:
        """A service that has lost any thread ends with that error, and so gets started again."""

        def notice(death: threading.ExceptHookArgs) -> None:
            self._crash = self._crash or death.exc_value
            self.stop()

        usual, threading.excepthook = threading.excepthook, notice
        try:
            yield
        finally:
            threading.excepthook = usual

    def _tick(self) -> None:
        self._tend_files()
        for session in self._sessions:
            if session.answers:
                session.answers.tick()
        self._show_people()
        self._installers_page.tick()
        self._owners_page.tick()
        if self._member:
            self._member.tick()
            self.wants_restart = self._member.wants_restart
        if self.wants_restart or not self._show_life():
            self.stop()

    def _tend_files(self) -> None:
        now, settings = time.monotonic(), self._site.settings  # The page can change review_hours.
        try:
            if (revision := self._roster.revision()) != self._revision:
                self._revision = revision
                Roster(self.folder).close()  # only opening notices a file that has been emptied
                tidy_history(self.folder)
                if self._member:
                    self._member.updater.report()
            if now >= self._sweep_at:
                self._sweep_at = now + _SWEEP_S
                erase_lapsed(self.folder, settings)
            if settings.review_hours and now >= self._review_at:
                self._review_at = now + min(_REVIEW_S, 360 * settings.review_hours)
                tidy_history(self.folder, settings)
        except DamagedError:
            raise
        except StorageError as error:  # recognition goes on
            _log.warning("%s", error)
        if now >= self._notice_at:
            self._notice_at, notice = now + _NOTICE_S, recent_damage(self.folder)
            for door in self.doors:
                door.notice = notice or self._owners_page.problem
        if Invitation.waits(self.folder):
            self._store.set_if_possible("page", self._accept_invitation())
            Invitation.remove(self.folder)

    def _accept_invitation(self) -> str | None:
        """Returns what went wrong, if anything, since the door must go on working."""
        try:
            self.open_page(Invitation.read(self.folder))
        except (EdgegaitError, OSError, ModuleNotFoundError) as error:
            _log.warning("%s", error)
            return str(error)
        return None

    def _show_life(self) -> bool:
        """Feed the watchdog while a camera works. False once the supervisor has gone."""
        now, running = time.monotonic(), self._running.copy()
        stuck = [door for door in running if door.is_stuck]
        lively = [d for d in running if now - d.ticked_at < _LIVELY_S and d not in stuck]
        if len(lively) == len(running):
            self._all_well_at = now
        if (stuck and len(stuck) == len(running)) or now - self._all_well_at > _HUNG_S:
            hung = ", ".join(sorted(door.device for door in running if door not in lively))
            raise EdgegaitError(
                f"{hung}: the camera's driver has hung, so the service must start again"
            )
        if not lively:
            return True
        self._is_up = True
        self._watchdog.feed()
        links = [self._member.link] if self._member else self._links
        return self._heartbeat.beat(connected=any(link.connected.is_set() for link in links))

    def _wind_down(self, threads: list[threading.Thread]) -> EdgegaitError | None:
        """Stop every thread before any file is closed. Returns the error of undelivered visits."""
        is_hung, has_ended = any(door.is_stuck for door in self.doors), not self._running
        for door in self.doors:
            door.stop()
        if self._member:
            self._member.updater.close()
        for thread in threads:
            thread.join(_JOIN_S)
        if is_hung or any(thread.is_alive() for thread in threads):
            self._watchdog.give_up()
        else:
            self._watchdog.rest()
        self._show_people()
        patience_s = _PATIENCE_S if has_ended and not self._stopped else _PATIENCE_WHEN_STOPPED_S
        with ThreadPoolExecutor(len(self._links) + 1) as together:
            counts = [together.submit(session.finish, patience_s) for session in self._sessions]
            for link in self._links[len(self._sessions) :]:
                link.close(_PATIENCE_WHEN_STOPPED_S)
        left = sum(count.result() for count in counts)
        problem = next((link.problem for link in self._links if link.problem), None)
        if not (left or problem):
            return None
        problem = problem or "the broker is silent"
        return EdgegaitError(f"{problem}; visits kept for the next run: {left}")
