"""Serves an app on threads of its own."""

from __future__ import annotations

import logging
import os
import socket
import ssl
import sys
import threading
from pathlib import Path

from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server
from flask import Flask

from edgegait.errors import EdgegaitError, InputError

_THREADS = 16  # A browser may open six connections, and each holds a thread until it is used.
_USE_TLS = b"HTTP/1.0 400 Bad Request\r\n\r\nThe address of this page begins with https://"
_log = logging.getLogger(__name__)


class _Adapter(BuiltinSSLAdapter):
    """cheroot shakes hands as it accepts, so one silent client would hold up all the others."""

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https"}


class _Connection(HTTPConnection):
    def communicate(self) -> bool:
        try:
            if isinstance(self.socket, ssl.SSLSocket):
                self.socket.do_handshake()
        except OSError as error:
            if isinstance(error, ssl.SSLError) and error.reason == "HTTP_REQUEST":
                os.read(self.socket.fileno(), 1 << 16)  # Unread data would reset the connection.
                os.write(self.socket.fileno(), _USE_TLS)
            return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]


class WebServer(Server):
    """`tls` holds the files of a certificate and of its key."""

    ConnectionClass = _Connection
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
        return _Adapter(str(certificate), str(key))
    except OSError as error:
        raise InputError(
            f"{certificate} and {key} must be a certificate and its key, as PEM"
        ) from error
