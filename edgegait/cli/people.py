"""The commands `people` and `forget`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from edgegait.cli.words import count, print_json
from edgegait.config import FLEET_KEYS, Settings, data_folder
from edgegait.people.api import People
from edgegait.people.erasure import erase, withdraw
from edgegait.roster.editing import EditableRoster
from edgegait.roster.names import clean_name
from edgegait.roster.records import Person
from edgegait.storage.slots import MEMBERSHIP


def people(options: Namespace) -> None:
    with People.open(options.data_dir) as known:
        if not (everyone := list(known)) and not options.json:
            print("Nobody is enrolled.")
        show_people(known, everyone, as_json=options.json, with_walks=options.walks)


def show_people(
    known: People, chosen: list[Person], *, as_json: bool, with_walks: bool = False
) -> None:
    face_model = _face_model(known.folder) if any(person.photos for person in chosen) else None
    for person in chosen:
        photos = list(person.photos.values()).count(face_model or "")
        is_needed = bool(person.photos and face_model and not photos)
        where = known.whereabouts(person.name)
        if as_json:
            more = {"photos": photos, "photo_needed": is_needed, "photo_ids": list(person.photos)}
            print_json(asdict(person) | asdict(where) | more)
            continue
        notes = [f"groups: {', '.join(person.groups)}"] * bool(person.groups)
        notes += [f"{where.presence} as of {where.since}"] * bool(where.since)
        print(_summary(person, photos), *notes, *["a photo is needed again"] * is_needed, sep="; ")
        if with_walks:
            _list_walks(person)


def forget(options: Namespace) -> None:
    """It reads no settings, so that a mistake in them cannot hold up an erasure."""
    folder, name = data_folder(options.data_dir), clean_name(options.name)
    is_one_item = (options.walk, options.photo) != (None, None)
    if is_one_item:
        with closing(EditableRoster(folder)) as roster:
            if options.photo is None:
                roster.drop_walk(name, options.walk)
            else:
                roster.drop_photo(name, options.photo)
        what = f"walk {options.walk}" if options.photo is None else f"photo {options.photo}"
        said = f"Erased {what} of {name}."
    elif options.scope in (None, "identity"):
        erase(folder, name)
        what, said = "identity", f"Erased {name}."
    else:
        withdraw(folder, name, options.scope)
        what, said = options.scope, f"Withdrew {name}'s consent to {options.scope}."
    if options.json:
        print_json({"name": name, "erased": what})
        return
    print(said)
    if not is_one_item:
        _say_who_still_knows(folder)


def _list_walks(person: Person) -> None:
    for walk in person.walks:
        cycles = count(walk.cycles, "cycle")
        print(f"  walk {walk.id}: {cycles}, {walk.enrolled}, {walk.camera}, {walk.source}")
    for outfit in person.wardrobe:
        print(f"  walk {outfit.id}: learnt {outfit.learnt}, {outfit.camera}, until {outfit.until}")
    for photo in person.photos:
        print(f"  photo {photo}")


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
