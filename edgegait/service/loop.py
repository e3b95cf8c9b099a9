"""The service: owns the camera, the broker and the wall clock, around the pipeline."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from edgegait import __version__
from edgegait.capture.feed import Feed
from edgegait.capture.sources import Source
from edgegait.compute.arrays import Image
from edgegait.compute.executors import INLINE
from edgegait.config import Settings
from edgegait.errors import EdgegaitError, StorageError
from edgegait.events import Visit
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.delivery import Delivery
from edgegait.mqtt.messages import Stats
from edgegait.people.erasure import erase_lapsed
from edgegait.pipeline import Pipeline
from edgegait.service.health import Health, is_throttled, temperature_c
from edgegait.service.session import MqttSession
from edgegait.service.watchdog import Watchdog
from edgegait.storage.files import locked
from edgegait.storage.state import StateStore
from edgegait.updates.heartbeat import Heartbeat
from edgegait.web.invitation import Invitation

if TYPE_CHECKING:
    from edgegait.web.page import Page

LOCK = "service.lock"
_TICK_S, _SWEEP_S = 0.1, 600
_PATIENCE_S = 15  # for a silent broker, once a file has ended
_PATIENCE_WHEN_STOPPED_S = 2
_log = logging.getLogger(__name__)


class Service:
    """Gives each visit to the broker or, if none is set, to `show`."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        source: Source,
        show: Callable[[Visit], None],
        *,
        loop: bool = False,
    ) -> None:
        self.wants_restart = False
        self._folder, self._show = folder, show
        self._broker = Broker(settings, folder) if settings.broker else None
        self._executor = ThreadPoolExecutor(2, "slow-work")
        # A file can wait, and then gives the same visits at each run.
        self._pipeline = Pipeline.at(
            folder, settings, self._executor if source.live or loop else INLINE
        )
        # With a broker to tell of it, a failed camera is waited for; without, it is an error.
        loop |= source.live and bool(self._broker)
        self._feed = Feed(source, settings, loop=loop, viewer=self._pipeline)
        self._health, self._heartbeat, self._watchdog = Health(), Heartbeat(), Watchdog()
        self._page: Page | None = None
        self._is_only_for_the_page = False
        self._session: MqttSession | None = None
        self._frames: deque[tuple[float, float]] = deque(maxlen=250)  # when, and for how long
        self._stopped, self._tick_at, self._sweep_at = False, 0.0, 0.0

    def run(self) -> None:
        """Until the source ends, `stop` is called, or the fleet asks for a restart."""
        # Two services would each deliver the other's visits.
        busy = f"another service uses {self._folder}; give each camera a data folder"
        with self._executor, closing(self._pipeline), locked(self._folder / LOCK, or_else=busy):
            if self._broker:
                self._watch_for(self._broker)
            else:
                self._watch()

    def open_page(self, invitation: Invitation, *, then_stop: bool = False) -> None:
        from edgegait.web.page import Page
        from edgegait.web.viewfinder import Viewfinder

        self._close_page()
        self._page = Page(self._folder, invitation, Viewfinder(self._pipeline, self._deliver))
        self._is_only_for_the_page |= then_stop

    def stop(self) -> None:
        self._stopped = True
        self._feed.stop()

    def _watch_for(self, broker: Broker) -> None:
        session = self._session = MqttSession(self._folder, broker, self._pipeline, self._stats)
        try:
            self._watch()
        finally:
            left = session.close(_PATIENCE_WHEN_STOPPED_S if self._stopped else _PATIENCE_S)
        if not self._stopped and (left or session.link.problem):
            problem = session.link.problem or "the broker is silent"
            raise EdgegaitError(f"{problem}; visits kept for the next run: {left}")

    def _watch(self) -> None:
        try:
            for taken in self._feed:
                if (not taken and self._feed.problem) or (self._session and self._session.paused):
                    self._deliver(self._pipeline.finish())
                elif taken:
                    self._process(*taken)
                if self._page:
                    self._page.view.serve(
                        taken[0] if taken and not (self._session and self._session.paused) else None
                    )
                if time.monotonic() >= self._tick_at:
                    self._tick_at = time.monotonic() + _TICK_S
                    self._tick()
        finally:
            self._close_page()
            self._deliver(self._pipeline.finish())

    def _process(self, frame: Image, seconds: float, detail: Image | None = None) -> None:
        start = time.monotonic()
        self._deliver(self._pipeline.process(frame, seconds, detail))
        self._frames.append((start, time.monotonic() - start))
        self._health.see(frame)

    def _deliver(self, visits: list[Visit]) -> None:
        for visit in visits:
            (self._session.deliver if self._session else self._show)(visit.stamped())
            self._health.note(visit)
        if self._page:
            self._page.view.note(visits)

    def _tick(self) -> None:
        session = self._session
        try:
            if time.monotonic() >= self._sweep_at:
                self._sweep_at = time.monotonic() + _SWEEP_S
                erase_lapsed(self._folder)
            if session:
                session.tick(self._problem)
        except StorageError as error:  # recognition goes on
            _log.warning("%s", error)
        self._tend_page()
        if not self._feed.is_stuck:
            self._watchdog.feed()
        self.wants_restart = bool(session and session.wants_restart)
        supervised = self._heartbeat.beat(
            connected=bool(session and session.link.connected.is_set())
        )
        if self.wants_restart or not supervised:
            self.stop()

    def _tend_page(self) -> None:
        if Invitation.waits(self._folder):
            with closing(StateStore(self._folder)) as store:
                store.set_if_possible("page", self._accept_invitation())
            Invitation.remove(self._folder)
        if self._page:
            self._page.view.problem, self._page.view.fps = self._problem, self._fps
            if self._page.is_over:
                self._close_page()
        elif self._is_only_for_the_page:
            self.stop()

    def _accept_invitation(self) -> str | None:
        """What went wrong, if anything. The door must go on working."""
        try:
            self.open_page(Invitation.read(self._folder))
        except (EdgegaitError, OSError, ModuleNotFoundError) as error:
            _log.warning("%s", error)
            return str(error)
        return None

    def _close_page(self) -> None:
        page, self._page = self._page, None
        if page:
            page.close()

    @property
    def _fps(self) -> float:
        count = len(self._frames)
        return round((count - 1) / (time.monotonic() - self._frames[0][0]), 1) if count else 0

    @property
    def _problem(self) -> str | None:
        return self._feed.problem or self._health.problem

    def _stats(self, delivery: Delivery) -> Stats:
        count = len(self._frames)
        return Stats(
            version=__version__,
            runtime=self._pipeline.recogniser.model.runtime,
            fps=self._fps,
            frames_dropped=self._feed.dropped,
            frame_ms=round(1000 * sum(spent for _, spent in self._frames) / max(count, 1), 2),
            delivery_ms=delivery.latency_ms,
            outbox=delivery.waiting,
            outbox_dropped=delivery.outbox.dropped,
            temperature_c=temperature_c(),
            throttled=is_throttled(),
            problem=self._problem,
            undetermined=self._health.undetermined,
        )
