"""The service: owns the camera, the broker and the wall clock, around the pipeline."""

from __future__ import annotations

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from edgegait.capture.feed import Feed
from edgegait.capture.sources import Source
from edgegait.config import Settings
from edgegait.erasure import erase_lapsed
from edgegait.errors import EdgegaitError
from edgegait.events import Visit
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.link import Link
from edgegait.mqtt.outbox import Outbox
from edgegait.pipeline import Pipeline
from edgegait.vision.frames import working_frame

_STATS_EVERY_S = 60
_PATIENCE_S = 15  # for a silent broker, once a file has ended
_PATIENCE_WHEN_STOPPED_S = 2


def feed_from(source: Source, settings: Settings, *, loop: bool = False) -> Feed:
    shrink = partial(working_frame, working_height=settings.working_height)
    return Feed(source, shrink, settings.buffer_mb << 20, loop=loop)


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
        self._folder, self._settings, self._show = folder, settings, show
        self._broker = Broker(settings, folder) if settings.broker else None
        self._feed = feed_from(source, settings, loop=loop or source.live)
        self._stopped = False

    def run(self) -> None:
        """Until the source ends or `stop` is called."""
        erase_lapsed(self._folder)
        with ExitStack() as stack:
            pipeline = stack.enter_context(closing(Pipeline(self._folder, self._settings)))
            link = stack.enter_context(self._linked(self._broker)) if self._broker else None
            self._watch(pipeline, link)

    def stop(self) -> None:
        self._stopped = True
        self._feed.stop()

    def _watch(self, pipeline: Pipeline, link: Link | None) -> None:
        def deliver(visits: list[Visit]) -> None:
            for visit in visits:
                (link.send if link else self._show)(visit.stamped())

        frames, since, problem = 0, time.monotonic(), None
        try:
            for taken in self._feed:
                if taken:
                    deliver(pipeline.process(*taken))
                    frames += 1
                elif self._feed.problem:
                    deliver(pipeline.finish())
                elapsed_s = time.monotonic() - since
                if elapsed_s >= _STATS_EVERY_S or problem != self._feed.problem:
                    problem = self._feed.problem
                    erase_lapsed(self._folder)
                    if link:
                        link.report(
                            {
                                "fps": round(frames / elapsed_s, 1),
                                "frames_dropped": self._feed.ring.dropped,
                                "camera_problem": problem,
                            }
                        )
                    frames, since = 0, time.monotonic()
        finally:
            deliver(pipeline.finish())

    @contextmanager
    def _linked(self, broker: Broker) -> Iterator[Link]:
        with _sole_use(self._folder), closing(Outbox(self._folder)) as outbox:
            link = Link(broker, self._settings.device, outbox)
            try:
                yield link
            finally:
                left = link.close(_PATIENCE_WHEN_STOPPED_S if self._stopped else _PATIENCE_S)
        if not self._stopped and (left or link.problem):
            raise EdgegaitError(
                f"{link.problem or 'the broker is silent'}; visits kept for the next run: {left}"
            )


@contextmanager
def _sole_use(folder: Path) -> Iterator[None]:
    """Two services would each deliver the other's visits."""
    (path := folder / "service.lock").touch(0o600)
    with path.open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise EdgegaitError(
                f"another service uses {folder}; give each camera a data folder"
            ) from error
        yield
