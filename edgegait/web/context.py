"""What every route needs: the site, the people, and the request's body."""

from __future__ import annotations

from typing import Any, NoReturn, TypeVar, cast

import msgspec
from flask import Response, abort, current_app, g, request

from edgegait.errors import InputError, plainly
from edgegait.people.api import People
from edgegait.web.page import Stay
from edgegait.web.site import Site

T = TypeVar("T")
_LARGEST_BYTES = 32 << 10


def site() -> Site:
    return cast(Site, current_app.config["SITE"])


def stay() -> Stay | None:
    """None on the owner's page."""
    return current_app.config.get("STAY")


def people() -> People:
    """They are closed when the request ends."""
    if "people" not in g:
        g.people = People(site().folder, site().settings)
    return cast(People, g.people)


def given(kind: type[T]) -> T:
    if (request.content_length or 0) > _LARGEST_BYTES:
        abort(413)
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError(plainly(error)) from error


def reply(status: int = 200, /, **fields: Any) -> Response:
    return Response(msgspec.json.encode(fields), status, mimetype="application/json")


def sentences(*texts: str) -> str:
    return " ".join(f"{text[:1].upper()}{text[1:].removesuffix('.')}." for text in texts)


def ask_first(doubts: list[str]) -> None:
    """Stop here if there is a doubt. The browser sends the request again once it is confirmed."""
    if doubts and "confirmed" not in request.args:
        abort(reply(409, question=sentences(*doubts)))


def owner_only() -> NoReturn:
    abort(403, "Only the owner's page can do this; `edgegait page` turns it on.")
