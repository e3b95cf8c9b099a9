"""The history's SQLite file."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

import msgspec

from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.events import Likeliest, Status, Visit, scope_of
from edgegait.history.records import MIGRATIONS, PastVisit, Stride, Way, Whereabouts, seconds_of
from edgegait.history.review import Evidence, Review
from edgegait.roster.store import Roster
from edgegait.storage.database import SideDatabase

FILE = "history.db"
STRIDES_DAYS = 730
_MOST_VISITS = 500_000
_DAY_S = 86400
_COLUMNS = "way, status, person, taught, guess, message, id IN (SELECT visit FROM evidence)"


class History:
    """It shows only people who consent now, and `follow_consent` erases the rest."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self.database = SideDatabase(roster.folder / FILE, MIGRATIONS, checks=False)
        self.review = Review(self.database)

    def revision(self) -> object:
        """It changes when another `History` changes the file."""
        return self.database.query("PRAGMA data_version")[0]

    def add(
        self,
        visit: Visit,
        way: Way | None = None,
        evidence: Evidence | None = None,
        symmetry: float | None = None,
    ) -> None:
        """Keep an ended and stamped visit. One that is here already is left as it is."""
        name = visit.person or (visit.likeliest and visit.likeliest.person)
        uid, scopes = (self._roster.uid(name), self._roster.scopes(name)) if name else (None, set())
        if name and not scopes:  # They have just been forgotten.
            return
        allowed = {None, *scopes} if visit.person else set()
        traits = {key: trait for key, trait in visit.traits.items() if scope_of(key) in allowed}
        likeliest = visit.likeliest and replace(visit.likeliest, person="")
        message = msgspec.json.encode(
            replace(visit, person=None, likeliest=likeliest, traits=traits)
        )
        at, query = seconds_of(visit.time), self.database.query
        with self.database.transaction():
            if not query(
                """INSERT OR IGNORE INTO visits (id, at, way, status, person, guess, message)
                VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING 1""",
                *(visit.id, at, way, visit.status, visit.person and uid, uid, message.decode()),
            ):
                return
            for scope in scopes:
                query("INSERT OR IGNORE INTO reliances VALUES (?, ?)", uid, scope)
            if evidence:
                self.review.keep(visit.id, evidence)
            if "health" in scopes and (cadence := traits.get("cadence")):
                # Where no speed could be measured, the pace only repeats the cadence.
                pace = traits.get("pace", cadence)
                speed, unit = (None, None) if pace.unit == cadence.unit else (pace.value, pace.unit)
                stride = Stride(at, cadence.value, speed, unit, symmetry)
                query("REPLACE INTO strides VALUES (?, ?, ?, ?, ?, ?, ?)", visit.id, uid, *stride)

    def visits(
        self,
        *,
        uid: str | None = None,
        since: float = 0,
        before: float = math.inf,
        status: Status | None = None,
        device: str | None = None,
        unanswered: bool = False,
        latest: int | None = None,
    ) -> Iterator[PastVisit]:
        """Oldest first; or, with `latest`, so many of the newest, newest first."""
        wanted = {"person": uid, "status": status, "json_extract(message, '$.device')": device}
        wanted = {column: value for column, value in wanted.items() if value is not None}
        conditions = ["at >= ? AND at < ?", *(f"{column} = ?" for column in wanted)]
        conditions += ["person IS NULL AND NOT taught"] * unanswered
        order = f"at DESC, rowid DESC LIMIT {latest:d}" if latest else "at, rowid"
        clause = f"{' AND '.join(conditions)} ORDER BY {order}"
        return self._select(clause, since, before, *wanted.values())

    def visit(self, id_: str) -> PastVisit:
        """A start of the id will do, if only one visit has it."""
        found = list(self._select("id BETWEEN ? AND ? ORDER BY id LIMIT 2", id_, f"{id_}~"))
        if not (id_ and found) or (len(found) > 1 and found[0].id != id_):
            how_many = "more than one visit" if found else "no visit"
            raise InputError(f"{how_many} has the id {id_!r}; `edgegait history` lists them")
        return found[0]

    def answer(self, id_: str, status: Status, uid: str | None) -> None:
        """Take the owner's word. What was measured under another name is erased."""
        query = self.database.query
        with self.database.transaction():
            query("DELETE FROM strides WHERE visit = ? AND person IS NOT ?", id_, uid)
            query(
                """UPDATE visits SET taught = 1, status = ?1, person = ?2, message =
                iif(person IS ?2, message, json_set(message, '$.traits', json('{}')))
                WHERE id = ?3""",
                *(status, uid, id_),
            )
            if uid:
                query("INSERT OR IGNORE INTO reliances VALUES (?, 'identity')", uid)

    def take_back(self, id_: str) -> None:
        """Go back to what the door said."""
        self.database.query(
            """UPDATE visits SET taught = 0, status = json_extract(message, '$.status'),
            person = iif(json_extract(message, '$.status') = 'known', guess, NULL) WHERE id = ?""",
            id_,
        )

    def whereabouts(self, uid: str) -> Whereabouts:
        latest = "SELECT max(at) FROM visits WHERE person = ? AND way = ?"
        arrived, left = (self.database.query(latest, uid, way)[0][0] for way in ("arrived", "left"))
        times = _iso(arrived), _iso(left)
        if (arrived or 0) > (left or 0):
            return Whereabouts("home", times[0], *times)
        return Whereabouts("away" if left else "unknown", times[1], *times)

    def strides(self, uid: str, latest: int = -1) -> list[Stride]:
        """Newest first."""
        select = """SELECT at, cadence, pace, unit, symmetry FROM strides WHERE person = ?
            ORDER BY at DESC LIMIT ?"""
        return [Stride(*row) for row in self.database.query(select, uid, latest)]

    def reassign(self, old: str, new: str) -> None:
        """One person's visits become another's."""
        places = ("visits", "person"), ("visits", "guess"), ("strides", "person")
        with self.database.transaction():
            for table, column in *places, ("reliances", "person"):
                update = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?"
                self.database.query(update, new, old)

    def follow_consent(self) -> None:
        """Erase whatever rests on a consent that the roster no longer holds."""
        relied = set(self.database.query("SELECT person, scope FROM reliances"))
        for uid, scope in sorted(relied - self._roster.consents()):
            self._erase(uid, scope)

    def expire(self, settings: Settings) -> None:
        def erase() -> None:
            now, query = time.time(), self.database.query
            self.review.expire(settings.review_hours)
            query("DELETE FROM visits WHERE at < ?", now - settings.history_s)
            newest = "(SELECT max(rowid) FROM visits)"
            query(f"DELETE FROM visits WHERE rowid <= {newest} - ?", _MOST_VISITS)
            days = STRIDES_DAYS if settings.history_days else 0
            query("DELETE FROM strides WHERE at < ?", now - days * _DAY_S)

        self.database.erasing(erase)

    def close(self) -> None:
        self.database.close()

    def _erase(self, uid: str, scope: str) -> None:
        query = self.database.query

        def erase() -> None:
            query("DELETE FROM reliances WHERE person = ? AND scope = ?", uid, scope)
            if scope == "health":
                query("DELETE FROM strides WHERE person = ?", uid)
            if scope == "identity":
                query("DELETE FROM visits WHERE person = ?", uid)
                guessed = "SELECT id FROM visits WHERE guess = ?"
                query(f"DELETE FROM evidence WHERE visit IN ({guessed})", uid)
                query(
                    """UPDATE visits SET guess = NULL, message = json_set(message, '$.likeliest',
                    NULL, '$.confidence', 0, '$.status', 'undetermined') WHERE guess = ?""",
                    uid,
                )
            for id_, text in query("SELECT id, message FROM visits WHERE person = ?", uid):
                message = msgspec.json.decode(text)
                traits = message["traits"]
                message["traits"] = {key: traits[key] for key in traits if scope_of(key) != scope}
                if message["traits"] != traits:
                    text = msgspec.json.encode(message).decode()
                    query("UPDATE visits SET message = ? WHERE id = ?", text, id_)

        self.database.erasing(erase)

    def _select(self, clause: str, *parameters: object) -> Iterator[PastVisit]:
        names = self._roster.consenting_names()
        rows = self.database.query(f"SELECT {_COLUMNS} FROM visits WHERE {clause}", *parameters)
        return filter(None, (_past_visit(names, *row) for row in rows))


def _past_visit(
    names: Mapping[str, str],
    way: Way | None,
    status: Status,
    uid: str | None,
    taught: int,
    guess: str,
    message: str,
    reviewable: int,
) -> PastVisit | None:
    """None if its person's consent has lapsed, or the row cannot be read."""
    try:
        fields: dict[str, Any] = msgspec.json.decode(message)
        said, likeliest = fields["likeliest"], None
        if said and guess in names and not taught:
            likeliest = Likeliest(names[guess], said["probability"])
        if taught:
            fields.update(reason=None, confidence=float(status != "undetermined"))
        fields.update(status=status, person=uid and names[uid], likeliest=likeliest, way=way)
        fields.update(taught=bool(taught), reviewable=bool(reviewable))
        return msgspec.convert(fields, PastVisit)
    except (msgspec.MsgspecError, LookupError, TypeError):
        return None


def _iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H:%M:%S}Z"
