"""Opens and closes a site's two pages. Flask is loaded only when one is wanted."""

from __future__ import annotations

import logging
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from edgegait.errors import EdgegaitError
from edgegait.web.account import Account
from edgegait.web.invitation import Invitation
from edgegait.web.site import Site

if TYPE_CHECKING:
    from edgegait.web.server import WebServer

_RETRY_S = 30
_log = logging.getLogger(__name__)


@dataclass
class Stay:
    """An installer's time on the page."""

    invitation: Invitation
    ends_at: float  # by the monotonic clock
    began: float = field(default_factory=time.time)

    @property
    def left_s(self) -> float:
        return self.ends_at - time.monotonic()

    def end_soon(self) -> None:
        self.ends_at = time.monotonic() + 0.3  # The answer must get out first.


class InstallersPage:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._open: tuple[Stay, WebServer] | None = None

    @property
    def is_open(self) -> bool:
        return bool(self._open)

    def open(self, invitation: Invitation) -> None:
        """If this fails, the page that was open stays so."""
        self._site.viewfinder(invitation.camera)
        stay, old = Stay(invitation, time.monotonic() + 60 * invitation.minutes), self._open
        if old and old[0].invitation.port == invitation.port:
            self.close()
        try:
            opened = self._serve(stay)
        except EdgegaitError:
            if old and not self._open:
                self._open = self._serve(old[0])
            raise
        self.close()
        self._open = opened

    def tick(self) -> None:
        if self._open and self._open[0].left_s <= 0:
            self.close()

    def close(self) -> None:
        if self._open:
            (stay, server), self._open = self._open, None
            server.stop()
            self._site.viewfinder(stay.invitation.camera).cancel()

    def _serve(self, stay: Stay) -> tuple[Stay, WebServer]:
        from edgegait.web.app import installers_app
        from edgegait.web.server import WebServer

        app = installers_app(self._site, stay)
        return stay, WebServer(app, stay.invitation.host, stay.invitation.port)


class OwnersPage:
    """It follows the folder's account, so `edgegait page` needs no restart."""

    def __init__(self, site: Site) -> None:
        self.problem: str | None = None
        self._site, self._retry_at = site, 0.0
        self._account: Account | None = None
        self._server: WebServer | None = None

    def tick(self) -> None:
        try:
            account = Account.read(self._site.folder)
            if account != self._account or (self.problem and time.monotonic() > self._retry_at):
                self.close()
                self._account, self._retry_at = account, time.monotonic() + _RETRY_S
                self._server = self._serve(account) if account else None
                self.problem = None
        except (EdgegaitError, OSError, ValueError, ModuleNotFoundError) as error:
            self.close()  # The doors go on working without it.
            if self.problem != (problem := f"the owner's page is off: {error}"):
                _log.warning("%s", problem)
            self.problem = problem

    def close(self) -> None:
        server, self._server = self._server, None
        if server:
            server.stop()

    def _serve(self, account: Account) -> WebServer:
        from edgegait.web.app import owners_app
        from edgegait.web.certificate import own_certificate
        from edgegait.web.server import WebServer

        folder, tls = self._site.folder, None
        if account.cert_file:
            tls = folder / account.cert_file, folder / (account.key_file or account.cert_file)
        elif account.uses_tls:
            tls = (both := own_certificate(folder, account.host)), both
        return WebServer(owners_app(self._site, account), account.host, account.port, tls)
