"""people and forget."""

from __future__ import annotations

import json
from argparse import Namespace
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from edgegait.cli.words import count
from edgegait.config import FLEET_KEYS, Settings, data_folder
from edgegait.people.erasure import erase, erase_lapsed, withdraw
from edgegait.roster.names import clean_name
from edgegait.roster.records import Person
from edgegait.roster.store import Roster
from edgegait.storage.slots import MEMBERSHIP


def people(options: Namespace) -> None:
    folder = data_folder(options.data_dir)
    erase_lapsed(folder)
    with closing(Roster(folder)) as roster:
        everyone = roster.people()
    if not everyone and not options.json:
        print("Nobody is enrolled.")
    face_model = _face_model(folder) if any(person.photos for person in everyone) else None
    for person in everyone:
        photos = list(person.photos.values()).count(face_model or "")
        is_needed = bool(person.photos and face_model and not photos)
        if options.json:
            print(json.dumps(asdict(person) | {"photos": photos, "photo_needed": is_needed}))
            continue
        print(_summary(person, photos), end="; a photo is needed again\n" if is_needed else "\n")
        for walk in person.walks if options.walks else []:
            print(
                f"  walk {walk.id}: {count(walk.cycles, 'cycle')}, {walk.enrolled}, {walk.camera},"
                f" {walk.source}"
            )
        for outfit in person.wardrobe if options.walks else []:
            print(
                f"  walk {outfit.id}: learnt {outfit.learnt}, {outfit.camera}, until {outfit.until}"
            )


def forget(options: Namespace) -> None:
    folder, name = data_folder(options.data_dir), clean_name(options.name)
    if options.walk is not None:
        with closing(Roster(folder)) as roster:
            roster.drop_walk(name, options.walk)
        print(f"Erased walk {options.walk} of {name}.")
        return
    if options.scope in (None, "identity"):
        erase(folder, name)
        print(f"Erased {name}.")
    else:
        withdraw(folder, name, options.scope)
        print(f"Withdrew {name}'s consent to {options.scope}.")
    _say_who_still_knows(folder)


def _face_model(folder: Path) -> str | None:
    from edgegait.matchers import face_models_of

    models = face_models_of(folder, Settings.load(folder))
    return models.embedder.name if models else None


def _summary(person: Person, photos: int) -> str:
    consent = ", ".join(f"{scope} ({given})" for scope, given in person.consents.items())
    kept = [count(len(person.walks), "walk"), count(sum(w.cycles for w in person.walks), "cycle")]
    kept += [count(photos, "photo")] * bool(photos)
    until = f", until {person.until}" if person.until else ""
    return f"{person.name}: {', '.join(kept)}; consent: {consent}{until}"


def _say_who_still_knows(folder: Path) -> None:
    if (folder / MEMBERSHIP).exists():
        print("If the fleet enrolled them, do this in the fleet's folder too.")
    elif (folder / FLEET_KEYS).exists():
        from edgegait.fleet.operator.fleet import Fleet

        with closing(Fleet(folder)) as fleet:
            print("Doors still to erase them:", ", ".join(fleet.pending()) or "none")
