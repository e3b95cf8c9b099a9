"""Every MQTT topic is built here. docs/messages.md says what each one carries."""

from __future__ import annotations

from typing import NamedTuple

ROOT = "edgegait"
NEWS = f"{ROOT}/fleet/news"
HOME_ASSISTANT = "homeassistant"
HOME_ASSISTANT_STATUS = f"{HOME_ASSISTANT}/status"


class Topics(NamedTuple):
    """The topics of one device. The device `+` gives filters that match every device."""

    device: str

    def __call__(self, *levels: str) -> str:
        return "/".join((ROOT, self.device, *levels))

    @property
    def node_id(self) -> str:
        """Home Assistant's discovery allows only ASCII letters, digits, dashes and underscores."""
        plain = (c if c.isascii() and c != "." else f"_{ord(c):x}_" for c in self.device)
        return f"{ROOT}-{''.join(plain)}"

    @property
    def discovery(self) -> str:
        return f"{HOME_ASSISTANT}/device/{self.node_id}/config"

    @property
    def people_discovery(self) -> str:
        return f"{HOME_ASSISTANT}/device/{self.node_id}/people/config"

    def retained(self, *, home_assistant: bool) -> list[str]:
        """The topics on which the broker may keep a message of this device's."""
        own = [self(name) for name in ("availability", "stats", "update", "report")]
        shown = [self.discovery, self("state"), self("alarm")]
        return own + shown * home_assistant

    @property
    def retained_of_people(self) -> list[str]:
        return [self.people_discovery, self("people")]


ANY_DEVICE = Topics("+")
FLEET = Topics("fleet")


def parse(topic: str) -> tuple[str, str]:
    """The device that a topic belongs to, and the levels that follow it."""
    _, device, rest = topic.split("/", 2)
    return device, rest
