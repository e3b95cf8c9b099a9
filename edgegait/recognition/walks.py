"""Matches the gait network's embeddings against the roster's walks."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from contextlib import closing

import numpy as np

from edgegait.compute.executors import INLINE
from edgegait.config import Settings
from edgegait.errors import StorageError
from edgegait.events import Reason, Trait
from edgegait.gait.cycles import Cycle
from edgegait.gait.embedding import (
    EMBEDDING,
    LAYOUT,
    PACKED,
    CycleFeatures,
    Embedding,
    embedding_of,
)
from edgegait.gait.network import GaitModel
from edgegait.recognition.calibration import calibration_in, cohort_in
from edgegait.recognition.decision import Cue
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.matcher import GaitMatcher, GaitProbe, stored_walk
from edgegait.recognition.similarity import GaitComparer
from edgegait.recognition.site import FEWEST_WALKS
from edgegait.recognition.site_store import SiteStore
from edgegait.roster.store import Roster
from edgegait.traits.carrying import carrying

_BATCH = 100  # walks whose embeddings are made, and come into use, together
_ENOUGH_PASSERS = 3  # different people; until then, more would help
_log = logging.getLogger(__name__)


def embeddings_key(model: GaitModel) -> str:
    """The name under which the roster keeps this model's embeddings."""
    return f"{model.name}/{LAYOUT}"


class NetworkMatcher(GaitMatcher[CycleFeatures]):
    """Embeddings that this model has not made yet are made from the masks, by `executor`."""

    def __init__(
        self, model: GaitModel, roster: Roster, settings: Settings, executor: Executor = INLINE
    ) -> None:
        self._model, self._environment, self._executor = model, settings.environment, executor
        self._calibration, self._cohort = calibration_in(model), cohort_in(model)
        self._store = SiteStore(roster.folder, settings.device, model.name, self._cohort)
        self._site, self._unsaved_walks = self._store.load(), 0
        self._unsaved: dict[int, bytes] = {}  # A full card must not stop recognition.
        self._job: Future[None] | None = None
        self._closed = False
        super().__init__(roster)

    def describe(self, cycle: Cycle) -> CycleFeatures:
        return self._model.describe(cycle)

    def traits(self, features: Sequence[CycleFeatures]) -> dict[str, Trait]:
        return {"carrying": load} if (load := carrying(features)) else {}

    def note_passer_by(self, probe: GaitProbe, stranger: float) -> None:
        if not self._comparer:
            return
        walk = embedding_of(*probe)
        moments = self._comparer.moments(walk, self._site.pool(walk["scene"]))
        self._unsaved_walks += self._site.learn(walk, moments, stranger * float(walk["quality"]))
        if self._unsaved_walks >= FEWEST_WALKS:
            self._save_site()

    def are_two_people(self, before: GaitProbe, after: GaitProbe) -> bool:
        return self._calibration.are_two_people(
            embedding_of(*before), embedding_of(*after), self._cohort
        )

    def nearest_walk(self, probe: GaitProbe, name: str) -> int | None:
        if not self._comparer or name not in (gallery := self._comparer.gallery).names:
            return None
        own = np.flatnonzero(gallery.owners == gallery.names.index(name))
        cosines = gallery.rows["vector"][own] @ self._cohort.cleared(embedding_of(*probe)["vector"])
        return self._numbers[int(own[cosines.argmax()])]

    def cue(self, walk: Embedding, comparer: GaitComparer) -> Cue:
        comparison = comparer.compare(walk, self._site.pool(walk["scene"]))
        ratios = self._calibration.log_ratios(walk, comparer.gallery, comparison)
        doubt: Reason | None = None
        if walk["quality"] < 0.5:
            doubt = "outline unclear"
        elif comparison.passers < _ENOUGH_PASSERS:
            doubt = "door still learning"
        return Cue("gait", comparer.gallery.names, ratios, doubt=doubt)

    def comparer(self, stored: Sequence[tuple[str, bytes]]) -> GaitComparer | None:
        gallery = Gallery.of(stored, PACKED, EMBEDDING)
        return GaitComparer(gallery, self._cohort) if gallery else None

    def follow(self) -> None:
        if self._job and self._job.done():
            job, self._job, self._revision = self._job, None, None
            job.result()
        super().follow()

    def close(self) -> None:
        self._closed = True
        if self._unsaved_walks:
            self._save_site()

    def _save_site(self) -> None:
        self._unsaved_walks = 0
        self._store.save(self._site)

    def _load(self) -> None:
        rows = self.stored()
        if not self._job and (missing := [walk for walk, _, packed in rows if packed is None]):
            self._job = self._executor.submit(self._make, missing)
            rows = self.stored()
        self._numbers = [walk for walk, _, packed in rows if packed]
        self._comparer = self.comparer([(name, packed) for _, name, packed in rows if packed])

    def stored(self) -> list[tuple[int, str, bytes | None]]:
        rows = self._roster.vectors(embeddings_key(self._model), self._environment)
        return [(walk, name, self._unsaved.get(walk, packed)) for walk, name, packed in rows]

    def _make(self, walks: list[int]) -> None:
        with closing(Roster(self._roster.folder)) as roster:
            for first in range(0, len(walks), _BATCH):
                batch = walks[first : first + _BATCH]
                made = {walk: self._packed(roster, walk) for walk in batch if not self._closed}
                try:
                    roster.keep_vectors(embeddings_key(self._model), made)
                except StorageError as error:
                    _log.warning("%s", error)
                    self._unsaved = self._unsaved | made

    def _packed(self, roster: Roster, number: int) -> bytes:
        walk = stored_walk(roster, number)
        embedding = self._model.embedding(walk) if walk else None
        return b"" if embedding is None else embedding.astype(PACKED).tobytes()

    def _weigh(self, probe: GaitProbe) -> Cue | None:
        return self.cue(embedding_of(*probe), self._comparer) if self._comparer else None
