"""The routes for people."""

from __future__ import annotations

import io
from dataclasses import asdict
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, request, send_file
from msgspec import Struct

from edgegait.errors import InputError
from edgegait.roster.names import check_until
from edgegait.storage.tables import table_bytes
from edgegait.web.context import ask_first, given, owner_only, people, reply, sentences, stay

routes = Blueprint("people", __name__)


class Name(Struct):
    name: str


class Consent(Name):
    scopes: list[str] = []
    until: date | None = None


class NewName(Name):
    new: str


class Groups(Name):
    groups: str = ""  # with commas between them


class Item(Name):
    walk: int | None = None
    photo: int | None = None


@routes.get("/people")
def everyone() -> Response:
    """An installer is not told who is at home."""
    return reply(
        people=[
            {"name": p.name, "groups": p.groups, "walks": len(p.walks) + len(p.wardrobe)}
            | {"photos": len(p.photos)}
            | ({} if stay() else asdict(people().whereabouts(p.name)))
            for p in people()
        ]
    )


@routes.get("/person")
def person() -> Response:
    found = people()[name := request.args.get("name", "")]
    has_weeks = "health" in people().roster.scopes(name) and not stay()
    return reply(person=found, walking=people().walking(name) if has_weeks else None)


@routes.get("/export")
def export() -> Response:
    if stay():
        owner_only()
    people().export(request.args.get("name", ""), archive := io.BytesIO())
    archive.seek(0)
    return send_file(archive, as_attachment=True, download_name="person.zip")


@routes.get("/walking")
def walking() -> Response:
    if stay():
        owner_only()
    table = table_bytes(people().walking(request.args.get("name", "")).table())
    return send_file(io.BytesIO(table), as_attachment=True, download_name="walking.csv")


@routes.post("/photo")
def add_photo() -> Response:
    """The file is kept only while it is read."""
    with TemporaryDirectory() as scratch:
        (path := Path(scratch) / "photo").write_bytes(request.get_data())
        try:
            warnings = people().add_photo(request.args.get("name", ""), path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from error
    return reply(message=sentences("the photo is added", *warnings))


@routes.post("/consent")
def set_consent() -> Response:
    consent = given(Consent)
    check_until(consent.until)
    ask_first(withdrawals(consent))
    people().set_consent(consent.name, consent.scopes)
    people().set_until(consent.name, consent.until)
    return reply(message="The consent is saved.")


def withdrawals(consent: Consent) -> list[str]:
    ended = [scope for scope in people()[consent.name].consents if scope not in consent.scopes]
    return [f"this ends their consent to {scope}, and erases its labels" for scope in ended]


@routes.post("/groups")
def set_groups() -> Response:
    wanted = given(Groups)
    people().set_groups(wanted.name, filter(str.strip, wanted.groups.split(",")))
    return reply(message="The groups are saved.")


@routes.post("/rename")
def rename() -> Response:
    names = given(NewName)
    people().rename(names.name, names.new)
    return reply(message="The name is changed.")


@routes.post("/merge")
def merge() -> Response:
    names = given(NewName)
    ask_first([f"all that is held of {names.name} becomes {names.new}'s, for good"])
    people().merge(names.name, names.new)
    return reply(message=f"Merged into {names.new}.")


@routes.post("/drop")
def drop() -> Response:
    item = given(Item)
    ask_first([f"this erases that {'photo' if item.walk is None else 'walk'} for good"])
    if item.walk is None:
        people().drop_photo(item.name, item.photo or 0)
    else:
        people().drop_walk(item.name, item.walk)
    return reply(message="It is erased.")


@routes.post("/forget")
def forget() -> Response:
    name = given(Name).name
    ask_first([f"this erases {name}, with their walks and visits, for good"])
    people().forget(name)
    return reply(message="They are erased.")
