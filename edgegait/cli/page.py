"""The command `page`."""

from __future__ import annotations

import getpass
import socket
import sys
from argparse import Namespace

import msgspec

from edgegait.config import data_folder
from edgegait.errors import InputError, plainly
from edgegait.web.account import FILE, Account
from edgegait.web.certificate import fingerprint, own_certificate
from edgegait.web.server import tls_adapter


def page(options: Namespace) -> None:
    folder = data_folder(options.data_dir)
    if options.off:
        (folder / FILE).unlink(missing_ok=True)
        print("The owner's page is off.")
        return
    if options.key and not options.cert:
        raise InputError("--key goes with --cert")
    fields: dict[str, object] = {"host": options.host, "port": options.port}
    if options.cert:
        cert, key = options.cert.absolute(), (options.key or options.cert).absolute()
        tls_adapter(cert, key)
        fields |= {"cert_file": str(cert), "key_file": str(key)}
    try:
        account = msgspec.convert(fields | Account.hashed(_password()), Account)
    except msgspec.ValidationError as error:
        raise InputError(plainly(error)) from error
    account.save(folder)
    url = account.url(f"{socket.gethostname()}.local")
    print(f"The owner's page is at {url} while `run` or `fleet serve` is running.")
    if account.uses_tls and not options.cert:
        print("Your browser will warn of its certificate. Accept the one with this SHA-256:")
        print(fingerprint(own_certificate(folder, account.host)))


def _password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    if (password := getpass.getpass("A password for the page: ")) != getpass.getpass("Again: "):
        raise InputError("the two passwords differ")
    return password
