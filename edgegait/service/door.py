"""One camera of the service: its frames go through its pipeline, on a thread of its own."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from edgegait import __version__
from edgegait.capture.feed import Feed
from edgegait.capture.sources import Source
from edgegait.compute.arrays import Image
from edgegait.compute.executors import INLINE
from edgegait.config import Settings
from edgegait.errors import EdgegaitError, StorageError
from edgegait.events import Visit
from edgegait.history.records import way_of
from edgegait.mqtt.messages import Stats
from edgegait.people.recorder import Recorder
from edgegait.pipeline import Pipeline
from edgegait.service.health import Health, is_throttled, temperature_c
from edgegait.service.session import MqttSession
from edgegait.web.viewfinder import Viewfinder

_TICK_S, _RETRY_S = 0.2, 10
_log = logging.getLogger(__name__)


class Door:
    """Gives each visit to the broker or, if none is set, to `show`.

    Another thread may use the pipeline while it holds `lock`.
    """

    def __init__(
        self,
        folder: Path,
        board: Settings,
        device: str,
        open_source: Callable[[Settings], Source],
        show: Callable[[Visit], None],
        executor: Executor,
        *,
        loop: bool,
        alone: bool,
    ) -> None:
        settings = board.camera(device)
        self.device, self.lock = device, threading.RLock()
        self.failure: Exception | None = None
        self.notice: str | None = None  # a problem of the whole board
        self.ticked_at = -math.inf
        self._folder, self._open_source, self._show = folder, open_source, show
        self._loop, self._alone = loop, alone
        self._source: Source | None = None
        self._feed: Feed | None = None
        try:
            self._source = open_source(settings)
        except EdgegaitError as error:
            self._fail(error)
        # A file can wait for slow work, and then gives the same visits at each run.
        self._is_finite = bool(self._source and not self._source.live and not loop)
        self.pipeline = Pipeline.at(folder, settings, INLINE if self._is_finite else executor)
        self.session = MqttSession(folder, board, settings) if settings.broker else None
        self.view = Viewfinder(self.pipeline, self.lock, self._deliver)
        self._recorder = Recorder(folder, self.pipeline, self._ask)
        self._health, self._stopped = Health(), threading.Event()
        self._frames: deque[float] = deque(maxlen=250)  # the seconds spent on each

    def run(self) -> None:
        """Until the source ends or `stop` is called. One of several cameras outlasts a failure."""
        while not self._stopped.is_set():
            try:
                self._watch()
                return
            except Exception as error:
                self._fail(error)
            if self._is_finite:
                return
            retry_at = time.monotonic() + _RETRY_S
            while time.monotonic() < retry_at and not self._stopped.wait(_TICK_S):
                with self.lock:
                    self._tend()

    def stop(self) -> None:
        self._stopped.set()
        if feed := self._feed:
            feed.stop()

    @property
    def has_source(self) -> bool:
        return self._source is not None

    @property
    def is_stuck(self) -> bool:
        """Whether the camera's driver has hung."""
        feed = self._feed
        return bool(feed and feed.is_stuck)

    def condition(self) -> dict[str, Any]:
        """Its health, as the page shows it."""
        link = self.session.link if self.session else None
        return {
            "device": self.device,
            "online": True,
            "version": __version__,
            "fps": self._fps,
            "problem": self._problem or (link.problem if link else None),
            "temperature_c": temperature_c(),
            "outbox": self.session.delivery.waiting if self.session else 0,
            "review_hours": self.pipeline.settings.review_hours,
        }

    def stats(self) -> Stats:
        assert self.session
        frames, feed, delivery = list(self._frames), self._feed, self.session.delivery
        return Stats(
            version=__version__,
            runtime=self.pipeline.recogniser.model.runtime,
            fps=self._fps,
            frames_dropped=feed.dropped if feed else 0,
            frame_ms=round(1000 * sum(frames) / max(len(frames), 1), 2),
            delivery_ms=delivery.latency_ms,
            outbox=delivery.waiting,
            outbox_dropped=delivery.outbox.dropped,
            temperature_c=temperature_c(),
            throttled=is_throttled(),
            problem=self._problem,
            undetermined=self._health.undetermined,
            review_hours=self.pipeline.settings.review_hours,
        )

    def close(self) -> None:
        self._recorder.close()
        self.pipeline.close()
        if self.session:
            self.session.close()

    def _watch(self) -> None:
        settings = self.pipeline.settings
        source = self._source = self._source or self._open_source(settings)
        # A failed camera is waited for, unless it is the only one and there is nobody to tell.
        waits = source.live and bool(self.session or not self._alone)
        feed = self._feed = Feed(source, settings, loop=self._loop or waits, viewer=self.pipeline)
        if self._stopped.is_set():
            return
        try:
            for taken in feed:
                with self.lock:
                    feed.every_frame = self.view.is_watched
                    is_paused = bool(self.session and self.session.paused)
                    if is_paused or (not taken and feed.problem):
                        self._deliver(self.pipeline.finish())
                    elif taken:
                        self._process(*taken)
                    self._tend()
        finally:
            with self.lock:
                self._feed = None
                self._deliver(self.pipeline.finish())
            self._recorder.flush()

    def _fail(self, error: Exception) -> None:
        """A fault in the shared roster is every camera's, so it ends the service."""
        if self._alone or isinstance(error, StorageError):
            raise error
        if str(error) != str(self.failure):
            is_a_bug = not isinstance(error, EdgegaitError)
            _log.warning("%s: %s", self.device, error, exc_info=is_a_bug)
        self.failure = error

    def _process(self, frame: Image, seconds: float, detail: Image | None = None) -> None:
        start = time.monotonic()
        self._deliver(self.pipeline.process(frame, seconds, detail))
        self._recorder.see(frame, detail)
        self._frames.append(time.monotonic() - start)
        self._health.see(frame)
        self.view.see(frame)
        self.failure = None

    def _deliver(self, visits: list[Visit]) -> None:
        visits = [visit.stamped() for visit in visits]
        self._recorder.note(visits)
        for visit in visits:
            if self.session:
                self.session.deliver(
                    visit, way_of(visit.direction, self.pipeline.settings.camera_side)
                )
            else:
                self._show(visit)
            self._health.note(visit)
        self.view.note(visits)

    def _ask(self, visit: Visit, picture: bytes) -> None:
        if self.session and self.session.answers:
            self.session.answers.ask(visit, picture)

    def _tend(self) -> None:
        """Serve the broker a few times a second."""
        if time.monotonic() - self.ticked_at < _TICK_S:
            return
        try:
            if self.session:
                self.session.tick(self._problem, self.stats, occupied=self.pipeline.occupied)
        except StorageError as error:  # recognition goes on
            _log.warning("%s", error)
        self.ticked_at = time.monotonic()

    @property
    def _fps(self) -> float:
        feed = self._feed
        return feed.fps if feed else 0

    @property
    def _problem(self) -> str | None:
        if self.failure:
            return str(self.failure) or repr(self.failure)
        feed, rivalry = self._feed, self.session.link.rivalry if self.session else None
        return (feed.problem if feed else None) or rivalry or self._health.problem or self.notice
