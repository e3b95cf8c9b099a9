"""The page's routes. Each lies under the token."""

from __future__ import annotations

import hmac
from collections.abc import Callable
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from flask import Flask, Response, abort, request
from msgspec import Struct

from edgegait.config import PLACEMENT, save_settings
from edgegait.errors import EdgegaitError, InputError, plainly
from edgegait.matchers import open_recogniser
from edgegait.people.checks import enrol_clips
from edgegait.people.enrolment import live_clip
from edgegait.people.erasure import erase
from edgegait.roster.names import check_until, clean_name, scopes_of
from edgegait.roster.store import Roster
from edgegait.traits.calibration import calibrate
from edgegait.web.viewfinder import Viewfinder

T = TypeVar("T")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Task(Struct):
    task: Literal["test", "calibrate", "enrol"] | None


class Walker(Struct):
    height_m: float
    fov_deg: float | None = None


class Name(Struct):
    name: str


class Consent(Name):
    scopes: list[str]
    until: date | None = None


def make_app(folder: Path, token: str, view: Viewfinder, close: Callable[[], None]) -> Flask:
    app, base = Flask(__name__, static_url_path=f"/{token}/static"), f"/{token}/"
    app.config["MAX_CONTENT_LENGTH"] = 32 << 10

    @app.before_request
    def need_the_token() -> None:
        if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the address that `edgegait setup` printed.")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(EdgegaitError)
    def refuse(error: EdgegaitError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400 if isinstance(error, InputError) else 503

    @app.get(base)
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get(base + "picture")
    def picture() -> Response:
        return Response(view.ask(view.jpeg), mimetype="image/jpeg")

    @app.get(base + "state")
    def state() -> dict[str, object]:
        return view.ask(view.state)

    @app.get(base + "people")
    def people() -> list[dict[str, object]]:
        with closing(Roster(folder)) as roster:
            return [
                {
                    "name": p.name,
                    "walks": len(p.walks),
                    "scopes": list(p.consents),
                    "until": p.until,
                }
                for p in roster.people()
            ]

    @app.post(base + "task")
    def begin() -> dict[str, str]:
        task = _given(Task).task
        view.ask(lambda: view.begin(task))
        return {}

    @app.post(base + "placement")
    def place() -> dict[str, str]:
        return _place(folder, view, _given(dict[str, Any]))

    @app.post(base + "calibrate")
    def calibrate_by_walks() -> dict[str, str]:
        walker, walks = (
            _given(Walker),
            [t.walk() for v in view.ask(view.gathered) if (t := v.tracklet) and t.was_alone],
        )
        placement = calibrate(walks, walker.height_m, walker.fov_deg).placement
        view.ask(lambda: view.begin(None))
        return _place(folder, view, placement)

    @app.post(base + "enrol")
    def enrol() -> dict[str, str]:
        return _enrol(folder, view, _given(Consent))

    @app.post(base + "forget")
    def forget() -> dict[str, str]:
        erase(folder, name := _given(Name).name)
        return {"message": f"Erased {name}."}

    @app.post(base + "close")
    def finish() -> dict[str, str]:
        close()
        return {}

    return app


def _given(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError(plainly(error)) from error


def _place(folder: Path, view: Viewfinder, changes: dict[str, Any]) -> dict[str, str]:
    if others := changes.keys() - (PLACEMENT - {"rotation", "mirror"}):
        raise InputError(f"the page cannot set {min(others)}")

    def save() -> None:
        saved = save_settings(folder, changes, view.pipeline.settings.device)
        view.place(view.pipeline.settings.changed({key: getattr(saved, key) for key in changes}))

    view.ask(save)
    return {"message": "Saved."}


def _enrol(folder: Path, view: Viewfinder, consent: Consent) -> dict[str, str]:
    name, scopes = clean_name(consent.name), scopes_of(",".join(consent.scopes))
    check_until(consent.until)
    settings = view.pipeline.settings
    with closing(open_recogniser(folder, settings)) as recogniser:
        clip = live_clip(view.ask(view.gathered), settings, recogniser.model)
        _, warnings = enrol_clips(recogniser, name, scopes, [clip], until=consent.until)
    view.ask(lambda: view.begin(None))
    cycles = sum(take.walk.cycles for take in clip.takes)
    said = [f"Enrolled {name}", f"Walks: {len(clip.takes)}", f"Cycles: {cycles}", *warnings]
    return {"message": " ".join(f"{text[0].upper()}{text[1:]}." for text in said)}
