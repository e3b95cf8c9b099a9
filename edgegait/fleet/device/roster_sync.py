"""Brings the fleet's people to this door, and erases those whom the fleet has forgotten."""

from __future__ import annotations

import uuid
from contextlib import closing
from operator import gt
from pathlib import Path
from typing import TypeVar

from edgegait.fleet.device.pull import Puller
from edgegait.fleet.protocol import Bundle, Index, Seal, verified
from edgegait.history.store import History
from edgegait.mqtt.outbox import Outbox
from edgegait.people.erasure import erase_uids
from edgegait.roster.sharing import Record, SharedRoster
from edgegait.storage.state import StateStore

_LARGEST_BYTES = 32 << 20
T = TypeVar("T")


def sync_roster(
    folder: Path, bundle: Bundle, seal: Seal, puller: Puller, store: StateStore
) -> None:
    """A person who is only missing from the index stays, as the fleet may be an old back-up."""

    def fetch(what: str, kind: type[T]) -> T:
        path = f"sealed/{uuid.uuid4().hex}/{what}"  # never the same twice, so no old answer fits
        return seal.open(path, puller.whole(path, _LARGEST_BYTES), kind)

    def uids(proof: bytes) -> set[str]:
        return verified(proof, set[str], bundle.verify_key) if proof else set()

    index = fetch("index", Index)
    erase_uids(folder, uids(index.forgotten))
    if uids(index.forgotten) > uids(bytes.fromhex(store.get("forgotten", ""))):
        store.set("forgotten", index.forgotten.hex())
    with closing(SharedRoster(folder)) as roster:
        _readmit(index, roster, store)
        adopted, barred = roster.adopted(), roster.forgotten()
        for uid, digest in index.people.items():
            if uid not in barred and adopted.get(uid) != digest:
                _adopt(roster, uid, digest, fetch(uid, Record))
    store.set("roster", index.digest())


def _adopt(roster: SharedRoster, uid: str, digest: str, record: Record) -> None:
    """Their visits follow a change of name, or of uid if this door had enrolled them itself."""
    old_name, old_uid = roster.names().get(uid, record.name), roster.uid(record.name)
    is_local = old_uid not in (None, uid) and not roster.is_adopted(record.name)
    roster.adopt(uid, digest, record)
    if old_uid and is_local:
        with closing(History(roster)) as history:
            history.reassign(old_uid, uid)
    if old_name != record.name:
        with closing(Outbox(roster.folder)) as outbox:
            outbox.rename(old_name, record.name)


def lacking(folder: Path, store: StateStore) -> list[str]:
    """The uids of the fleet's people who were forgotten at this door alone.

    They are noted outside the roster too, so that fetching it again does not bring them back.
    """
    with closing(SharedRoster(folder)) as roster:
        uids = sorted(roster.forgotten() & store.get("enrolments", {}).keys())
    store.set_if_possible("lacks", uids)
    return uids


def _readmit(index: Index, roster: SharedRoster, store: StateStore) -> None:
    """Someone forgotten at this door alone comes back once the fleet enrols them again."""
    before = store.get("enrolments", {})
    for uid in roster.forgotten() & index.enrolments.keys():
        if before.get(uid) and any(map(gt, index.enrolments[uid], before[uid])):
            roster.unblock(uid)
    latest = {uid: index.enrolments.get(uid) for uid in index.people}
    store.set("enrolments", {uid: numbers and list(numbers) for uid, numbers in latest.items()})
