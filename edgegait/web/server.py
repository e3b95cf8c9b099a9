"""Serves an app on threads of its own."""

from __future__ import annotations

import logging
import sys
import threading
from pathlib import Path

from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server
from flask import Flask

from edgegait.errors import EdgegaitError, InputError

_THREADS = 8
_log = logging.getLogger(__name__)


class WebServer(Server):
    """`tls` holds the files of a certificate and of its key."""

    max_request_header_size = 16 << 10

    def __init__(
        self, app: Flask, host: str, port: int, tls: tuple[Path, Path] | None = None
    ) -> None:
        super().__init__((host, port), app, _THREADS, request_queue_size=32, shutdown_timeout=1)
        if tls:
            self.ssl_adapter = tls_adapter(*tls)
        try:
            self.prepare()
        except OSError as error:
            raise EdgegaitError(
                f"the page cannot listen on {host}:{port}; try another port"
            ) from error
        threading.Thread(target=self.serve, name="page", daemon=True).start()

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        """A browser that hangs up, as one does when it doubts the certificate, is no news."""
        if not isinstance(sys.exc_info()[1], OSError):
            _log.log(level, "%s", msg, exc_info=traceback)


def tls_adapter(certificate: Path, key: Path) -> BuiltinSSLAdapter:
    try:
        return BuiltinSSLAdapter(str(certificate), str(key))
    except OSError as error:
        raise InputError(
            f"{certificate} and {key} must be a certificate and its key, as PEM"
        ) from error
