"""Matches the gait network's embeddings against the roster's walks."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from contextlib import closing

from edgegait.compute.executors import INLINE
from edgegait.config import USUAL_COST, Settings
from edgegait.errors import StorageError
from edgegait.events import Trait
from edgegait.gait.cycles import Cycle, apart
from edgegait.gait.embedding import merged
from edgegait.gait.network import CycleFeatures, GaitModel, carrying_of
from edgegait.gait.walk import Walk
from edgegait.recognition.carried import calibration_in, cohort_in
from edgegait.recognition.decision import Evidence
from edgegait.recognition.gallery import GaitGallery, Gallery
from edgegait.recognition.matcher import GaitMatcher, stored_cycles
from edgegait.roster.records import STORED, NewWalk
from edgegait.roster.store import Roster

_BATCH = 100  # walks whose vectors are made, and come into use, together
_log = logging.getLogger(__name__)


def new_walk(walk: Walk, cycles: list[Cycle], source: str, settings: Settings) -> NewWalk:
    return NewWalk(
        settings.device, source, len(apart(cycles)), walk.pack(), environment=settings.environment
    )


class NetworkMatcher(GaitMatcher[CycleFeatures]):
    """Vectors that this model has not made yet are made from the masks, by `executor`."""

    def __init__(
        self,
        model: GaitModel,
        roster: Roster,
        cost: float = USUAL_COST,
        environment: str = "air",
        executor: Executor = INLINE,
    ) -> None:
        self._model, self._environment, self._executor = model, environment, executor
        self._calibration, self._cohort = calibration_in(model), cohort_in(model)
        self._unsaved: dict[int, bytes] = {}  # a full card must not stop recognition
        self._job: Future[None] | None = None
        self._closed = False
        super().__init__(roster, cost)

    def describe(self, cycle: Cycle) -> CycleFeatures:
        return self._model.read(cycle)

    def traits(self, features: Sequence[CycleFeatures]) -> dict[str, Trait]:
        return {"carrying": load} if (load := carrying_of(features)) else {}

    def follow(self) -> None:
        if self._job and self._job.done():
            job, self._job, self._revision = self._job, None, None
            job.result()
        super().follow()

    def close(self) -> None:
        self._closed = True

    def _load(self) -> None:
        rows = self._rows()
        if not self._job and (missing := [walk for walk, _, vector in rows if vector is None]):
            self._job = self._executor.submit(self._make, missing)
            rows = self._rows()
        self._walks = Gallery.of([(name, vector) for _, name, vector in rows if vector])
        self._gallery = self._walks and GaitGallery(
            self._walks.vectors, self._walks.owners, self._cohort
        )

    def _rows(self) -> list[tuple[int, str, bytes | None]]:
        rows = self._roster.vectors(self._model.name, self._environment)
        return [(walk, name, self._unsaved.get(walk, vector)) for walk, name, vector in rows]

    def _make(self, walks: list[int]) -> None:
        with closing(Roster(self._roster.folder)) as roster:
            for first in range(0, len(walks), _BATCH):
                batch = walks[first : first + _BATCH]
                made = {walk: self._vector_of(roster, walk) for walk in batch if not self._closed}
                try:
                    roster.keep_vectors(self._model.name, made)
                except StorageError as error:
                    _log.warning("%s", error)
                    self._unsaved = self._unsaved | made

    def _vector_of(self, roster: Roster, walk: int) -> bytes:
        vector = self._model.embedding(stored_cycles(roster, walk))
        return b"" if vector is None else vector.astype(STORED).tobytes()

    def _weigh(self, probe: Sequence[CycleFeatures], *, final: bool) -> Evidence | None:
        if not (self._walks and self._gallery):
            return None
        scores = self._gallery.scores(merged([reading.embedding for reading in probe]))
        return self._calibration.weigh(scores, self._walks.names, final=final, cost=self._cost)
