"""A Mosquitto configuration that confines each door to its own topics."""

from __future__ import annotations

import hashlib
import secrets
from base64 import b64encode
from pathlib import Path

from edgegait.mqtt import topics
from edgegait.storage.files import write_whole

OPERATOR, HOME_ASSISTANT = "fleet", "home-assistant"
_ROUNDS = 101  # Mosquitto's own; our passwords are random, so more would add nothing
_FOR_HOME_ASSISTANT = (
    "availability",
    "visit",
    "event",
    "alarm",
    "state",
    "stats",
    "update",
    "people",
)
_CONFIG = """# Copy this file to /etc/mosquitto/conf.d/, and the other two to /etc/mosquitto/.
# It goes with a listener of your own, best with TLS.
allow_anonymous false
password_file /etc/mosquitto/edgegait.passwords
acl_file /etc/mosquitto/edgegait.acl
"""


def hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
    return f"$7${_ROUNDS}${b64encode(salt).decode()}${b64encode(digest).decode()}"


def write_config(folder: Path, logins: dict[str, str], cameras: dict[str, str]) -> None:
    """`logins` maps each user to a hashed password. A door's user is its device name.

    `cameras` maps further devices to the door that speaks for them.
    """
    rules = {
        OPERATOR: [f"readwrite {topics.ROOT}/#", f"write {topics.FLEET.people_discovery}"],
        HOME_ASSISTANT: [
            f"readwrite {topics.HOME_ASSISTANT}/#",
            f"write {topics.ANY_DEVICE('set', '+')}",
            *(f"read {topics.ANY_DEVICE(topic)}" for topic in _FOR_HOME_ASSISTANT),
        ],
    }
    for door in sorted(logins.keys() - rules.keys()):
        rules[door] = [f"read {topics.NEWS}", f"read {topics.HOME_ASSISTANT_STATUS}"]
        for device in door, *(name for name in cameras if cameras[name] == door):
            own = topics.Topics(device)
            rules[door] += [f"readwrite {own('#')}", f"write {own.discovery}"]
    acl = "\n".join(
        f"user {user}\n" + "".join(f"topic {rule}\n" for rule in its) for user, its in rules.items()
    )
    passwords = "".join(f"{user}:{digest}\n" for user, digest in logins.items())
    for kind, text in ("conf", _CONFIG), ("acl", acl), ("passwords", passwords):
        write_whole(folder / f"edgegait.{kind}", text.encode())
