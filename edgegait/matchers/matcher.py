"""Matches walks against the roster, which it follows as it changes."""

from __future__ import annotations

import logging
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from edgegait.arrays import Floats
from edgegait.errors import StorageError
from edgegait.gait.walk import Walk
from edgegait.matchers.decision import Verdict
from edgegait.matchers.gallery import Gallery
from edgegait.matchers.network import GaitModel
from edgegait.roster.store import Roster

_STORED = np.dtype("<f2")
_log = logging.getLogger(__name__)


class NetworkMatcher:
    def __init__(self, model: GaitModel, roster: Roster) -> None:
        self._model, self._roster = model, roster
        self._calibration, self._cohort = model.calibration, model.cohort
        self.reload()

    def judge(self, signature: Floats, *, final: bool) -> Verdict:
        if self._roster.revision() != self._revision:
            self.reload()
        if not self._gallery:
            return Verdict("undetermined", reason="nobody enrolled")
        return self._calibration.decide(self._gallery.scores(signature), self._names, final=final)

    def reload(self) -> None:
        """Read the roster, and make from its masks any vector that this model has not made yet."""
        self._revision = self._roster.revision()
        rows = self._roster.vectors(self._model.name)
        made = {walk: self._vector_of(walk) for walk, _, vector in rows if vector is None}
        if made:
            try:
                self._roster.keep_vectors(self._model.name, made)
            except StorageError as error:  # a full card must not stop recognition
                _log.warning("%s", error)
        usable = [
            (name, vector or made[walk]) for walk, name, vector in rows if vector or made.get(walk)
        ]
        numbers = {name: number for number, name in enumerate(dict(usable))}
        self._names, self._gallery = list(numbers), None
        if usable:
            packed = np.frombuffer(b"".join(vector for _, vector in usable), _STORED)
            owners = np.array([numbers[name] for name, _ in usable])
            self._gallery = Gallery(
                packed.astype(np.float32).reshape(len(usable), -1), owners, self._cohort
            )

    def _vector_of(self, walk: int) -> bytes:
        """Empty if the walk has just been erased, or shows no cycle."""
        packed = self._roster.masks(walk)
        try:
            vector = self._model.signature(Walk.unpack(packed).cycles() if packed else [])
        except (BadZipFile, ZlibError, ValueError, KeyError) as error:
            raise StorageError(
                f"{self._roster.database.path}: walk {walk} is damaged; `edgegait forget NAME"
                f" --walk {walk}` drops it"
            ) from error
        return b"" if vector is None else vector.astype(_STORED).tobytes()
