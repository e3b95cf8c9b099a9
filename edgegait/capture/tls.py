"""FFmpeg's options for a secure stream. Without them it would accept any certificate."""

from __future__ import annotations

import ssl
from pathlib import Path

from edgegait.errors import InputError
from edgegait.storage.files import LARGEST_BYTES, read_bounded


def tls_options(pinned: Path | None) -> dict[str, str]:
    """Trust the system's authorities, or else the pinned certificate alone."""
    if pinned:
        return {"tls_verify": "1", "ca_file": str(pinned), "verifyhost": _name_in(pinned)}
    # The wheel's FFmpeg looks for authorities where the system that built it keeps them.
    system = ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt"
    return {"tls_verify": "1", "ca_file": system}


def _name_in(path: Path) -> str:
    """A camera's own certificate seldom names its address, so expect the name that it does give."""
    from cryptography import x509  # slow to import, and seldom needed

    try:
        certificate = x509.load_pem_x509_certificate(read_bounded(path, LARGEST_BYTES))
    except ValueError as error:
        raise InputError(f"{path}: camera_certificate must be a certificate in PEM form") from error
    names: list[object] = []
    for extension in certificate.extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            names += extension.value.get_values_for_type(x509.DNSName)
            names += extension.value.get_values_for_type(x509.IPAddress)
    names += [a.value for a in certificate.subject.get_attributes_for_oid(x509.OID_COMMON_NAME)]
    if not names:
        raise InputError(f"{path}: the certificate names no host; have the camera make a new one")
    return str(names[0]).replace("*", "camera")
