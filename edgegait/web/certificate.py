"""The certificate of an owner's page that is not on loopback."""

from __future__ import annotations

import socket
from datetime import datetime, timedelta, timezone
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from edgegait.storage.files import write_whole

_FILE = "page.pem"
_VALID = timedelta(days=820)  # Apple's systems refuse a longer one.


def own_certificate(folder: Path, host: str) -> Path:
    """A file with a self-signed certificate and its key. It is made anew when it has run out."""
    path, now = folder / _FILE, datetime.now(timezone.utc)
    if path.exists() and now.timestamp() - path.stat().st_mtime < _VALID.total_seconds():
        return path
    key, board = ec.generate_private_key(ec.SECP256R1()), socket.gethostname().partition(".")[0]
    name = x509.Name([x509.NameAttribute(x509.OID_COMMON_NAME, "edgegait")])
    hosts = [_alternative_name(each) for each in (host, f"{board}.local", "localhost")]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _VALID)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_whole(path, certificate.public_bytes(pem) + secret)
    return path


def fingerprint(path: Path) -> str:
    """SHA-256, as a browser shows it."""
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
