"""Keeps each camera's site statistics in site.db. Recognition goes on if the file fails."""

from __future__ import annotations

import logging
import time
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np

from edgegait.errors import StorageError
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.site import Pool, Site
from edgegait.storage.database import SideDatabase

_MIGRATIONS = [
    [
        "CREATE TABLE cohorts (model TEXT PRIMARY KEY, cohort BLOB NOT NULL)",
        """CREATE TABLE pools (
            device TEXT NOT NULL, saved REAL NOT NULL, model TEXT NOT NULL REFERENCES cohorts,
            mean BLOB NOT NULL, weight REAL NOT NULL, walks INTEGER NOT NULL,
            scene BLOB NOT NULL, scene_power REAL NOT NULL)""",
    ],
    [f"ALTER TABLE pools ADD {pair} BLOB DEFAULT x'{'00' * 8}'" for pair in ("scatter", "framing")],
    ["ALTER TABLE pools RENAME scatter TO moments", "UPDATE pools SET moments = zeroblob(12)"],
]
_NUMBER = "<f4"
_log = logging.getLogger(__name__)


class SiteStore:
    """A pool is kept with its model's cohort, through which a new model can take it over."""

    def __init__(self, folder: Path, device: str, model: str, cohort: Cohort) -> None:
        self._path, self._device, self._model, self._cohort = (
            folder / "site.db",
            device,
            model,
            cohort,
        )

    def load(self) -> Site:
        """A device that has saved nothing takes the latest site, in case it was only renamed."""
        if not self._path.exists():
            return Site()
        try:
            with closing(SideDatabase(self._path, _MIGRATIONS)) as database:
                rows = database.query(
                    """SELECT model, cohort, weight, walks, scene_power,
                    mean, scene, moments, framing
                    FROM pools JOIN cohorts USING (model) WHERE device =
                    (SELECT device FROM pools ORDER BY device = ? DESC, saved DESC)
                    ORDER BY pools.rowid""",
                    self._device,
                )
            return Site([pool for row in rows if (pool := self._pool(*row))])
        except (StorageError, ValueError, msgspec.MsgspecError) as error:
            _log.warning("the site is learnt afresh: %s", error)
            return Site()

    def save(self, site: Site) -> None:
        pools = [pool for pool in site.pools if pool.is_anonymous]
        if not pools:
            return
        try:
            with closing(SideDatabase(self._path, _MIGRATIONS)) as database, database.transaction():
                query, cohort = database.query, msgspec.msgpack.encode(self._cohort)
                query("INSERT OR IGNORE INTO cohorts VALUES (?, ?)", self._model, cohort)
                query("DELETE FROM pools WHERE device = ?", self._device)
                for pool in pools:
                    arrays = pool.mean, pool.scene, pool.moments, pool.framing
                    query(
                        """INSERT INTO pools (device, saved, model, weight, walks, scene_power,
                        mean, scene, moments, framing) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                        *(self._device, time.time(), self._model),
                        *(pool.weight, pool.walks, pool.scene_power),
                        *(array.astype(_NUMBER).tobytes() for array in arrays),
                    )
                query("DELETE FROM cohorts WHERE model NOT IN (SELECT model FROM pools)")
        except StorageError as error:
            _log.warning("%s", error)

    def _pool(
        self, model: str, cohort: bytes, weight: float, walks: int, power: float, *arrays: bytes
    ) -> Pool | None:
        empty = Pool()
        mean, scene, moments, framing = (
            np.frombuffer(stored, _NUMBER).reshape(like.shape)
            for stored, like in zip(
                arrays, (empty.mean, empty.scene, empty.moments, empty.framing), strict=True
            )
        )
        if model != self._model:
            older = msgspec.msgpack.decode(cohort, type=Cohort)
            if not older.walks or older.walks != self._cohort.walks:
                return None
            # Another model's similarities spread differently, so that is learnt again.
            mean, moments = self._cohort.translated(mean, older), empty.moments
        return Pool(mean, moments, framing, weight, walks, scene, power)
