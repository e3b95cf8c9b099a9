"""The routes for the doors' health, the visits and review."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from dataclasses import replace

from flask import Blueprint, Response, abort, request
from msgspec import Struct

from edgegait.history.records import PastVisit, seconds_of
from edgegait.people.teaching import Answer
from edgegait.web.context import given, people, reply, site, stay

routes = Blueprint("visits", __name__)
_MOST_VISITS, _MOST_TO_REVIEW = 100, 48


class Review(Struct):
    hours: float


@routes.get("/overview")
def overview() -> Response:
    doors, installer = site().doors(), stay()
    hours = max((door.get("review_hours") or 0 for door in doors), default=0)
    since = max(time.time() - 3600 * hours, _earliest())
    unanswered = _shown(people().past.visits(since=since, unanswered=True, latest=_MOST_TO_REVIEW))
    cameras = [door["device"] for door in doors if site().has_cameras]
    return reply(
        doors=doors,
        cameras=[installer.invitation.camera or cameras[0]] if installer else cameras,
        closes_in_s=installer and installer.left_s,
        review_hours=hours,
        to_review=[visit for visit in unanswered if visit.reviewable],
        names=list(people().roster.consenting_names().values()),
    )


@routes.get("/visits")
def visits() -> Response:
    since = max(request.args.get("since", 0.0, float), _earliest())
    before = request.args.get("before", math.inf, float)
    found = _shown(people().past.visits(since=since, before=before, latest=_MOST_VISITS))
    return reply(visits=found, has_more=len(found) == _MOST_VISITS)


@routes.get("/visit-picture")
def picture() -> Response:
    jpeg = site().picture(people(), _visit(request.args.get("id", "")))
    return Response(jpeg, mimetype="image/jpeg") if jpeg else abort(404)


@routes.post("/teach")
def teach() -> Response:
    _visit((answer := given(Answer)).visit)
    lesson = site().teach(people(), answer)
    similar = people().similar(lesson.visit.id) if lesson.visit.person else []
    return reply(message=str(lesson), similar=_shown(similar))


@routes.post("/review")
def set_review() -> Response:
    site().set_review(hours := given(Review).hours)
    return reply(message="Review is on." if hours else "Review is off, and what it kept is erased.")


def _earliest() -> float:
    """An installer sees only the visits made since their page opened."""
    installer = stay()
    return installer.began if installer else 0


def _visit(id_: str) -> PastVisit:
    return next(iter(_shown([people().past.visit(id_)])), None) or abort(404)


def _shown(visits: Iterable[PastVisit]) -> list[PastVisit]:
    allowed = (visit for visit in visits if seconds_of(visit.time) >= _earliest())
    return [replace(visit, reviewable=site().is_reviewable(visit)) for visit in allowed]
