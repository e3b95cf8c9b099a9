"""A release: the settings, model and wheels that a door installs together."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

LARGEST_RELEASE_BYTES = 512 << 20


class Release(Struct):
    number: int
    serial: int  # This rises even after a back-up is restored, when `number` may not.
    settings: dict[str, Any] = {}
    model: str | None = None  # a target's name
    wheels: list[str] = []
    first: list[str] = []  # doors that must run it before the others may

    @property
    def files(self) -> list[str]:
        return [self.model, *self.wheels] if self.model else self.wheels
