"""The routes for the set-up steps, at the camera that the request names."""

from __future__ import annotations

from contextlib import closing
from typing import Annotated, Any, Literal

from flask import Blueprint, Response, request
from msgspec import Meta, Struct

from edgegait.config import PLACEMENT, Point, save_settings
from edgegait.errors import InputError
from edgegait.matchers import open_recogniser
from edgegait.people.checks import check_clips, enrol_clips
from edgegait.people.enrolment import live_clip
from edgegait.roster.names import check_until, clean_name, scopes_of
from edgegait.traits.calibration import calibrate
from edgegait.vision.lens import distortion_of
from edgegait.web.context import ask_first, given, people, reply, sentences, site, stay
from edgegait.web.people_routes import Consent, withdrawals
from edgegait.web.viewfinder import Viewfinder

routes = Blueprint("setup", __name__)
_SETTABLE = PLACEMENT - {"rotation", "mirror"}
_FOOT_M, _HIGH_M = 0.3048, 4.5
_RANGES = {
    "camera_height_m": (0.3, 20, "the camera's height must be {} to {} metres"),
    "camera_tilt_deg": (-15, 70, "the tilt must be {} to {} degrees down from level"),
    "camera_fov_deg": (10, 140, "the field of view must be {} to {} degrees"),
}


class Task(Struct):
    task: Literal["test", "calibrate", "enrol"] | None
    name: str | None = None  # whose walks they are


class Walker(Struct):
    height_m: float
    fov_deg: float | None = None


class Edges(Struct):
    lines: Annotated[list[Annotated[list[Point], Meta(max_length=64)]], Meta(max_length=16)]


@routes.get("/picture")
def picture() -> Response:
    return Response(_view().jpeg(), mimetype="image/jpeg")


@routes.get("/state")
def state() -> Response:
    view = _view()
    settings, gathering = view.pipeline.settings, view.gathering
    return reply(
        settings={key: getattr(settings, key) for key in ("device", *sorted(_SETTABLE))},
        task=gathering and gathering.summary(_browser(), view.hint()),
    )


@routes.post("/task")
def begin() -> Response:
    view, task = _view(), given(Task)
    theirs = view.gathering and view.gathering.browser != _browser()
    if not task.task:
        view.cancel(_browser() if "leaving" in request.args else None)
        return reply()
    name = clean_name(task.name or "") if task.task == "enrol" else None
    ask_first(["another browser is gathering walks here, and would lose them"] * bool(theirs))
    view.begin(task.task, _browser(), name)
    return reply()


@routes.post("/discard")
def discard() -> Response:
    _view().discard(given(dict[str, str]).get("id", ""))
    return reply()


@routes.post("/placement")
def place() -> Response:
    changes = given(dict[str, Any])
    if others := changes.keys() - _SETTABLE:
        raise InputError(f"the page cannot set {min(others)}")
    for key, (least, most, rule) in _RANGES.items():
        if isinstance(value := changes.get(key), (int, float)) and not least <= value <= most:
            raise InputError(rule.format(least, most))
    if isinstance(height := changes.get("camera_height_m"), (int, float)) and height > _HIGH_M:
        in_metres = f"if you meant feet, that is {height * _FOOT_M:.2f} metres"
        ask_first([f"{height:g} metres is very high for a door's camera", in_metres])
    _save(changes)
    return reply(message="Saved.")


@routes.post("/lens")
def find_distortion() -> Response:
    if not (scene := _view().pipeline.scene):
        raise InputError("there is no picture")
    _save({"lens_distortion": (found := distortion_of(given(Edges).lines, scene.view))})
    return reply(message=f"The lens distortion is {found:g}. Calibrate and enrol after this.")


@routes.post("/calibrate")
def calibrate_by_walks() -> Response:
    view, walker = _view(), given(Walker)
    tracklets = (visit.tracklet for visit in view.gathered("calibrate", _browser()))
    walks = [tracklet.walk() for tracklet in tracklets if tracklet and tracklet.was_alone]
    camera = calibrate(walks, walker.height_m, walker.fov_deg)
    view.cancel()
    _save(camera.placement)
    return reply(message=f"The camera is {camera.height_m:.2f} m up. Check that with a tape.")


@routes.post("/enrol")
def enrol() -> Response:
    view, consent = _view(), given(Consent)
    name, scopes = clean_name(consent.name), scopes_of(",".join(consent.scopes))
    check_until(consent.until)
    visits, settings = view.gathered("enrol", _browser(), name), view.pipeline.settings
    with closing(open_recogniser(site().folder, settings)) as recogniser:
        clip = live_clip(visits, settings, recogniser.model)
        doubts = check_clips(recogniser, name, [clip])
        if is_known := people().roster.uid(name):
            known = f"{people()[name].name} is enrolled already, and these walks join theirs"
            doubts = [known, *withdrawals(consent), *doubts]
        ask_first(doubts)
        if is_known and people()[name].consents.keys() != set(scopes):
            people().set_consent(name, scopes)
        _, warnings = enrol_clips(recogniser, name, scopes, [clip], until=consent.until)
    view.cancel()
    walks = people()[name].walks
    cycles = sum(walk.cycles for walk in walks)
    said = f"Enrolled {name}", f"walks in all: {len(walks)}", f"cycles: {cycles}"
    return reply(message=sentences(*said, *(text for text in warnings if text not in doubts)))


def _view() -> Viewfinder:
    installer = stay()
    return site().viewfinder(
        installer.invitation.camera if installer else request.args.get("camera")
    )


def _browser() -> str:
    """Each load of the page makes up a name for itself."""
    return request.headers.get("X-Requested-With", "")


def _save(changes: dict[str, Any]) -> None:
    view = _view()
    saved = save_settings(site().folder, changes, view.pipeline.settings.device)
    view.place({key: getattr(saved, key) for key in changes})
