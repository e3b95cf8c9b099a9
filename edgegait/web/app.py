"""The page as a Flask app, with its two ways in."""

from __future__ import annotations

import hmac
from datetime import timedelta

from flask import Blueprint, Flask, Response, abort, current_app, g, request, session
from msgspec import Struct
from werkzeug.exceptions import HTTPException

from edgegait.errors import EdgegaitError, InputError
from edgegait.web import people_routes, setup_routes, visit_routes
from edgegait.web.account import Account
from edgegait.web.context import given, reply, sentences
from edgegait.web.login import Login
from edgegait.web.page import Stay
from edgegait.web.site import Site

_LARGEST_PHOTO_BYTES = 20 << 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; form-action 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Password(Struct):
    password: str


def installers_app(site: Site, stay: Stay) -> Flask:
    """Every route lies under the token."""
    token = stay.invitation.token
    app = _app(site, f"/{token}")
    app.config["STAY"] = stay

    @app.before_request
    def need_the_token() -> None:
        if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the address that `edgegait setup` printed last.")

    @app.post(f"/{token}/close")
    def close() -> Response:
        stay.end_soon()
        return reply()

    return app


def owners_app(site: Site, account: Account) -> Flask:
    app, guard = _app(site, ""), Login(account)
    app.config.update(
        SECRET_KEY=account.secret,
        SESSION_COOKIE_NAME=f"edgegait-{account.port}",  # A host's ports share their cookies.
        SESSION_COOKIE_SAMESITE="Strict",
        SESSION_COOKIE_SECURE=account.uses_tls,
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
    )

    @app.before_request
    def need_a_login() -> None:
        # Another site's form cannot set this header, even one on the same host.
        if request.method == "POST" and "X-Requested-With" not in request.headers:
            abort(403, "The request did not come from the page.")
        if request.endpoint not in ("static", "page.index", "login") and "owner" not in session:
            abort(401, "Log in first.")

    @app.post("/login")
    def login() -> Response:
        guard.check(given(Password).password)
        session.permanent = session["owner"] = True
        return reply()

    @app.post("/close")
    def log_out() -> Response:
        session.clear()
        return reply()

    return app


def _app(site: Site, prefix: str) -> Flask:
    app, page = Flask(__name__, static_url_path=f"{prefix}/static"), Blueprint("page", __name__)
    app.config.update(SITE=site, MAX_CONTENT_LENGTH=_LARGEST_PHOTO_BYTES)

    @page.get("/")
    def index() -> Response:
        return current_app.send_static_file("index.html")

    for routes in page, visit_routes.routes, people_routes.routes, setup_routes.routes:
        app.register_blueprint(routes, url_prefix=prefix)

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.teardown_request
    def close_people(_: object) -> None:
        if people := g.pop("people", None):
            people.close()

    @app.errorhandler(EdgegaitError)
    def refuse(error: EdgegaitError) -> Response:
        return reply(400 if isinstance(error, InputError) else 503, error=sentences(str(error)))

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> Response:
        return reply(error.code or 500, error=error.description)

    return app
