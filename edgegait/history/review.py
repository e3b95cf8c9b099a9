"""The walk, face vector and picture of recent visits, which are kept only while review is on."""

from __future__ import annotations

import time
from dataclasses import dataclass

import msgspec

from edgegait.roster.records import NewWalk, Photo
from edgegait.storage.database import Database

MOST_BYTES = 64 << 20
_CLOCK_SLACK_S = 3600


@dataclass(frozen=True)
class Evidence:
    picture: bytes | None = None  # a JPEG
    walk: NewWalk | None = None
    photo: Photo | None = None
    gait_model: str | None = None
    embedding: bytes | None = None


class Review:
    def __init__(self, database: Database) -> None:
        self._db = database

    def keep(self, visit: str, evidence: Evidence, most_bytes: int = MOST_BYTES) -> None:
        """When there is too much, the oldest goes."""
        blobs = (
            evidence.embedding,
            evidence.picture,
            msgspec.msgpack.encode(evidence.walk),
            msgspec.msgpack.encode(evidence.photo),
        )
        size = sum(len(blob) for blob in blobs if blob)
        insert = "REPLACE INTO evidence VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        self._db.query(insert, visit, time.time(), size, evidence.gait_model, *blobs)
        self._db.query(
            """DELETE FROM evidence WHERE visit IN (SELECT visit FROM
            (SELECT visit, sum(size) OVER (ORDER BY at DESC) AS total FROM evidence)
            WHERE total > ?)""",
            most_bytes,
        )

    def of(self, visit: str) -> Evidence | None:
        select = "SELECT picture, walk, photo, gait_model, embedding FROM evidence WHERE visit = ?"
        for picture, walk, photo, *embedded in self._db.query(select, visit):
            return Evidence(
                picture,
                msgspec.msgpack.decode(walk, type=NewWalk | None),
                msgspec.msgpack.decode(photo, type=Photo | None),
                *embedded,
            )
        return None

    def unanswered_embeddings(self, gait_model: str, most: int) -> list[tuple[str, bytes]]:
        """(visit, embedding) of the latest visits that have neither a name nor an answer."""
        return self._db.query(
            """SELECT visit, embedding FROM evidence CROSS JOIN visits ON visit = id
            WHERE gait_model = ? AND person IS NULL AND NOT taught
            ORDER BY evidence.at DESC LIMIT ?""",
            gait_model,
            most,
        )

    def expire(self, hours: float) -> None:
        """What lies in the future goes too, since a clock that was set back would keep it."""
        now = time.time()
        oldest = now - 3600 * hours if hours else now + _CLOCK_SLACK_S
        self._db.query("DELETE FROM evidence WHERE at < ? OR at > ?", oldest, now + _CLOCK_SLACK_S)
