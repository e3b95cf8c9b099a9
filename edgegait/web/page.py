"""The page's server, which stops by itself."""

from __future__ import annotations

import threading
import time
from pathlib import Path

from cheroot.wsgi import Server

from edgegait.errors import EdgegaitError
from edgegait.web.app import make_app
from edgegait.web.invitation import Invitation
from edgegait.web.viewfinder import Viewfinder

_THREADS = 4


class Page:
    def __init__(self, folder: Path, invitation: Invitation, view: Viewfinder) -> None:
        self.view, self._closes_at = view, time.monotonic() + 60 * invitation.minutes
        app = make_app(folder, invitation.token, view, self._close_soon)
        self._server = Server((invitation.host, invitation.port), app, _THREADS, shutdown_timeout=1)
        self._server.max_request_header_size = 16 << 10
        try:
            self._server.prepare()
        except OSError as error:
            view.close()
            raise EdgegaitError(
                f"the page cannot listen on {invitation.host}:{invitation.port}; try another port"
            ) from error
        threading.Thread(target=self._server.serve, name="page", daemon=True).start()

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self._closes_at

    def close(self) -> None:
        self.view.close()
        self._server.stop()

    def _close_soon(self) -> None:
        self._closes_at = time.monotonic() + 0.3  # the answer must get out first
