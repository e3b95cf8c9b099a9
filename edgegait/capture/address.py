"""Camera addresses, which may hold a password before the host, in the path or in the query."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from edgegait.errors import InputError

_FORM = "write it as rtsp://USER:PASSWORD@HOST:554/PATH"
_ESCAPES = "in a password, write # as %23, ? as %3F, / as %2F and @ as %40"
_LOGIN_FIELD = re.compile(r"(user|name|login|pass|pw|auth|token|key)\w*=", re.IGNORECASE)


def public_name(url: str) -> str:
    """The scheme, host and port. An address that does not parse is refused, and never shown."""
    refusal = InputError(f"the camera's address cannot be read: {_FORM}; {_ESCAPES}")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        raise refusal from None  # its message quotes the address
    # A raw / or ? in a password ends the host early, and leaves the real host after a later @.
    before, at, _ = (parts.path + parts.query).partition("@")
    is_cut = "#" in url or (at and not _LOGIN_FIELD.search(before))
    if is_cut or not url.isprintable() or not host or not re.fullmatch(r"[\w.:%-]+", host):
        raise refusal
    shown = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{shown}:{port}" if port else f"{parts.scheme}://{shown}"


def no_such_source(text: str) -> InputError:
    """What looks like a mistyped address is left out of the message."""
    if re.search(r"[:@=?&]|^[^/]*\w\.\w[^/]*/", text):
        return InputError(f"the source is no such file or folder; if it is a camera, {_FORM}")
    return InputError(f"{text}: no such file or folder")
