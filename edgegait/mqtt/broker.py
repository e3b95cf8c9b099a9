"""Where the broker is, and a client that is set up for it."""

from __future__ import annotations

import ssl
from pathlib import Path
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from edgegait.config import Settings
from edgegait.errors import InputError

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_FORM = (
    "broker must read HOST, mqtts://HOST or, without TLS, mqtt://HOST, each with an optional :PORT;"
    " set `username` and `password` if they hold special characters"
)


class Broker:
    def __init__(self, settings: Settings, folder: Path) -> None:
        text = (settings.broker or "").strip()
        try:
            url = urlsplit(text if "://" in text else f"mqtts://{text}")
            usual_port = _PORTS[url.scheme]
            self.host, self.port = url.hostname or "", url.port or usual_port
            self.host.encode("idna")
        except (KeyError, ValueError):
            raise InputError(_FORM) from None  # the cause could quote a password
        if not self.host or " " in self.host or url.path.strip("/") or url.query or url.fragment:
            raise InputError(_FORM)
        self.is_version_5 = settings.mqtt_version != "3.1.1"
        self._username = unquote(url.username) if url.username else settings.username
        self._password = unquote(url.password) if url.password else settings.password
        self._tls = _tls(settings, folder) if url.scheme == "mqtts" else None

    @property
    def uses_tls(self) -> bool:
        return self._tls is not None

    @property
    def has_login(self) -> bool:
        return bool(self._username)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def client(self, name: str) -> Client:
        """A client for one connection."""
        protocol = MQTTv5 if self.is_version_5 else MQTTv311
        client = Client(
            CallbackAPIVersion.VERSION2, name, protocol=protocol, reconnect_on_failure=False
        )
        client.username_pw_set(self._username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        return client


def _tls(settings: Settings, folder: Path) -> ssl.SSLContext:
    names = settings.ca_file, settings.cert_file, settings.key_file
    authority, certificate, key = (name and folder / Path(name).expanduser() for name in names)
    try:
        context = ssl.create_default_context(cafile=authority)
        if authority:
            # Python 3.13 also demands extensions that Mosquitto's recipe for an authority leaves
            # out. The chain and the host name are still verified.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # never prompt
    except OSError as error:
        raise InputError(f"cannot load ca_file, cert_file or key_file: {error}") from error
    return context
