"""The page's window on a running pipeline."""

from __future__ import annotations

import queue
from collections import deque
from collections.abc import Callable
from concurrent import futures
from dataclasses import asdict
from typing import Any, TypeVar

import cv2

from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import EdgegaitError
from edgegait.events import Visit
from edgegait.people.advice import advice
from edgegait.pipeline import Pipeline
from edgegait.tracking.visits import OpenVisit
from edgegait.web.annotation import Annotator

T = TypeVar("T")
_MOST_WALKS = 12
_ANSWER_S = 10


class Viewfinder:
    """Only the service's thread touches the pipeline: others hand it their work through `ask`."""

    def __init__(self, pipeline: Pipeline, deliver: Callable[[list[Visit]], None]) -> None:
        self.pipeline, self._deliver = pipeline, deliver
        self.problem: str | None = None
        self.fps = 0.0
        self._annotator = Annotator(pipeline)
        self._frame: Image | None = None
        self._visits: deque[Visit] = deque(maxlen=8)
        self._task: str | None = None
        self._gathered: list[OpenVisit] = []
        self._advice: list[list[str]] = []
        self._asked: queue.SimpleQueue[tuple[Callable[[], Any], futures.Future[Any]]] = (
            queue.SimpleQueue()
        )
        pipeline.listeners.append(self._keep)

    def ask(self, work: Callable[[], T]) -> T:
        answer: futures.Future[T] = futures.Future()
        self._asked.put((work, answer))
        try:
            return answer.result(_ANSWER_S)
        except futures.TimeoutError:
            answer.cancel()
            raise EdgegaitError("the service does not answer") from None

    def serve(self, frame: Image | None) -> None:
        """Between frames, while the ring still lends this one."""
        self._frame = frame
        while not self._asked.empty():
            work, answer = self._asked.get()
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(work())
                except Exception as error:  # the asker's thread raises it
                    answer.set_exception(error)
        self._frame = None

    def note(self, visits: list[Visit]) -> None:
        self._annotator.note(visits)
        self._visits.extendleft(visit for visit in visits if visit.phase == "ended")

    def close(self) -> None:
        self.pipeline.listeners.remove(self._keep)

    def jpeg(self) -> bytes:
        if self._frame is None:
            raise EdgegaitError(self.problem or "there is no picture")
        return cv2.imencode(
            ".jpg", self._annotator.drawn(self._frame), [cv2.IMWRITE_JPEG_QUALITY, 70]
        )[1].tobytes()

    def state(self) -> dict[str, object]:
        settings, names = (
            self.pipeline.settings,
            {None, *self.pipeline.recogniser.roster.names().values()},
        )
        shown = (
            "device",
            "door",
            "zone",
            "ignore",
            "camera_height_m",
            "camera_tilt_deg",
            "camera_fov_deg",
        )
        return {
            "settings": {key: getattr(settings, key) for key in shown},
            "problem": self.problem,
            "fps": self.fps,
            "visits": [asdict(visit) for visit in self._visits if visit.person in names],
            "task": self._task,
            "walks": list(self._advice),
        }

    def begin(self, task: str | None) -> None:
        """Gather the walks from now on; or, with None, drop them."""
        self._task, self._gathered, self._advice = task, [], []

    def gathered(self) -> list[OpenVisit]:
        return list(self._gathered)

    def place(self, settings: Settings) -> None:
        self._deliver(self.pipeline.place(settings))

    def _keep(self, visit: OpenVisit) -> None:
        if self._task and len(self._gathered) < _MOST_WALKS:
            self._gathered.append(visit)
            self._advice.append(advice(visit.tracklet) if visit.tracklet else [])
