"""Everything that an owner can do about people. The page and the commands both go through it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec

from edgegait.config import FLEET_KEYS, Settings, data_folder
from edgegait.errors import InputError
from edgegait.events import Status
from edgegait.history.records import PastVisit, Whereabouts
from edgegait.history.store import History
from edgegait.history.weeks import Walking, walking
from edgegait.mqtt.outbox import Outbox
from edgegait.people import erasure
from edgegait.people.teaching import Answer, Lesson, similar_visits, teach
from edgegait.roster.editing import EditableRoster
from edgegait.roster.names import check_until, clean_name, folded, scopes_of
from edgegait.roster.records import Person
from edgegait.storage.state import StateStore


class People:
    """A data folder's people and their visits. A running service follows each change."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        self.roster = EditableRoster(folder)
        self.past = History(self.roster)

    @classmethod
    def open(cls, data_dir: str | os.PathLike[str] | None = None) -> People:
        """Whatever has outlived its time is erased first."""
        settings = Settings.load(folder := data_folder(data_dir))
        erasure.erase_lapsed(folder, settings)
        return cls(folder, settings)

    def __iter__(self) -> Iterator[Person]:
        return iter(self.roster.people())

    def __getitem__(self, name: str) -> Person:
        return self.roster.person(name)

    def history(
        self,
        person: str | None = None,
        since: date | None = None,
        *,
        status: Status | None = None,
        device: str | None = None,
        last: int | None = None,
    ) -> Iterator[PastVisit]:
        """Oldest first, and only the `last` so many if given. A date begins at local midnight."""
        if since and not isinstance(since, datetime):
            since = datetime.combine(max(since, date(2000, 1, 1)), time())
        start = since.timestamp() if isinstance(since, datetime) else 0
        uid = None if person is None else self._uid(person)
        visits = self.past.visits(uid=uid, since=start, status=status, device=device, latest=last)
        return reversed(list(visits)) if last else visits

    def teach(self, visit: str, name: str) -> Lesson:
        return self.answer(Answer(visit, person=name))

    def mark_stranger(self, visit: str) -> Lesson:
        return self.answer(Answer(visit, "stranger"))

    def mark_wrong(self, visit: str) -> Lesson:
        return self.answer(Answer(visit, "wrong"))

    def undo(self, visit: str) -> Lesson:
        return self.answer(Answer(visit, "undo"))

    def answer(self, answer: Answer) -> Lesson:
        return teach(self.roster, self.past, self.settings, answer)

    def similar(self, visit: str) -> list[PastVisit]:
        return similar_visits(self.roster, self.past, self.settings, self.past.visit(visit).id)

    def whereabouts(self, name: str) -> Whereabouts:
        return self.past.whereabouts(self._uid(name))

    def walking(self, name: str) -> Walking:
        uid = self._uid(name)
        if "health" not in self.roster.scopes(name):
            raise InputError(f"{name} has not agreed to the scope health")
        return walking(self[name].name, self.past.strides(uid))

    def add_photo(self, name: str, photo: str | os.PathLike[str]) -> list[str]:
        """Only the face's vector is kept. Returns any warnings."""
        # These load the networks, which nothing else here should wait for.
        from edgegait.matchers import open_recogniser
        from edgegait.people.checks import enrol_clips
        from edgegait.people.enrolment import Clip
        from edgegait.people.photos import face_to_enrol

        name, path = self[name].name, Path(photo)
        if not self.roster.scopes(name):
            raise InputError(f"{name}'s consent has ended")
        with closing(open_recogniser(self.folder, self.settings)) as recogniser:
            clip = Clip(path.name, [], [face_to_enrol(path, recogniser.face_models)])
            return enrol_clips(recogniser, name, [], [clip])[1]

    def drop_walk(self, name: str, walk: int) -> None:
        self.roster.drop_walk(name, walk)

    def drop_photo(self, name: str, photo: int) -> None:
        self.roster.drop_photo(name, photo)

    def rename(self, name: str, new: str) -> None:
        self._check_is_ours(name)
        self._check_doors_can_rename()
        self.roster.rename(name, new)
        self._readdress(name, clean_name(new))

    def merge(self, name: str, into: str) -> None:
        """Make two records one. `into` keeps its name and its consent."""
        self._check_is_ours(name)
        if folded(name) == folded(into):
            raise InputError("give two different people")
        kept, uids = self[into], (self._uid(name), self._uid(into))
        for scope in self[name].consents.keys() - kept.consents:
            erasure.withdraw(self.folder, name, scope)
        # The visits go first, since those of someone who is not in the roster get erased.
        self.past.reassign(*uids)
        self.roster.merge(name, into)
        self._readdress(name, kept.name)

    def set_consent(self, name: str, scopes: Iterable[str]) -> None:
        """They agree to exactly these. What was made under any other scope is erased."""
        self._check_is_ours(name)
        person, agreed = self[name], scopes_of(",".join(scopes))
        for scope in person.consents.keys() - agreed:
            erasure.withdraw(self.folder, name, scope)
        self.roster.enrol(name, agreed, [])

    def set_until(self, name: str, last_day: date | None) -> None:
        self._check_is_ours(name)
        check_until(last_day)
        self.roster.set_until(name, last_day)

    def set_groups(self, name: str, groups: Iterable[str]) -> None:
        self._check_is_ours(name)
        self.roster.set_groups(name, groups)

    def export(self, name: str, file: str | os.PathLike[str] | BinaryIO) -> None:
        """Write all that is held about one person as a zip file. A path must be new."""
        person, uid = self[name], self._uid(name)
        if isinstance(file, (str, os.PathLike)):
            Path(file).touch(0o600, exist_ok=False)
        visits = list(self.past.visits(uid=uid))
        visits += [
            visit
            for visit in self.past.visits(unanswered=True)
            if visit.likeliest and visit.likeliest.person == person.name
        ]
        documents: dict[str, Any] = {
            "person": asdict(person) | asdict(self.whereabouts(name)),
            "faces": self.roster.vectors_of_photos(name),
            "visits": visits,
            "walking": [stride._asdict() for stride in self.past.strides(uid)],
        }
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:
            for title, document in documents.items():
                archive.writestr(
                    f"{title}.json", msgspec.json.format(msgspec.json.encode(document))
                )
            for number in [w.id for w in person.walks] + [w.id for w in person.wardrobe]:
                archive.writestr(f"walks/{number}.npz", self.roster.masks(number) or b"")
            for visit in visits:
                if visit.reviewable and (kept := self.past.review.of(visit.id)):
                    parts = {
                        "jpg": kept.picture,
                        "npz": kept.walk and kept.walk.masks,
                        "json": kept.photo and msgspec.json.encode(kept.photo),
                    }
                    for suffix, content in parts.items():
                        if content:
                            archive.writestr(f"review/{visit.id}.{suffix}", content)

    def forget(self, name: str) -> None:
        erasure.erase(self.folder, name)

    def __enter__(self) -> People:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.past.close()
        self.roster.close()

    def _uid(self, name: str) -> str:
        if not (uid := self.roster.uid(name)):
            raise InputError(f"nobody called {name} is enrolled")
        return uid

    def _readdress(self, name: str, new: str) -> None:
        with closing(Outbox(self.folder)) as outbox:
            outbox.rename(name, new)

    def _check_is_ours(self, name: str) -> None:
        if self.roster.is_adopted(name):
            raise InputError(f"the fleet enrolled {name}; change this in the fleet's folder")

    def _check_doors_can_rename(self) -> None:
        """A door of the first release would stop taking the roster at a changed name."""
        if not (self.folder / FLEET_KEYS).exists():
            return
        with closing(StateStore(self.folder, precious=True)) as store:
            for door, report in store.under("report/").items():
                if store.get(f"door/{door}") and report.get("roster_version", 2) < 3:
                    raise InputError(f"{door} cannot follow a change of name; update it first")
