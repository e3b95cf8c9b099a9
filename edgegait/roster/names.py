"""People's names, and the scopes that they can agree to."""

from __future__ import annotations

import unicodedata
from datetime import date

from edgegait.errors import InputError

LONGEST_NAME = 100
SCOPES = ("identity", "health", "appearance", "custom")


def clean_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    # Persian and Indic names need the two joiners; other invisible characters would deceive.
    hidden = any(unicodedata.category(c)[0] == "C" for c in name if c not in "\u200c\u200d")
    if hidden or not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"a name must be 1 to {LONGEST_NAME} visible characters")
    return name


def folded(name: str) -> str:
    """Names that differ only in letter case or spacing are one person's."""
    return clean_name(name).casefold()


def scopes_of(text: str) -> list[str]:
    scopes = text.lower().replace(",", " ").split()
    if "identity" not in scopes or not set(scopes) <= set(SCOPES):
        raise InputError(f"--consent must list identity, and may add {', '.join(SCOPES[1:])}")
    return scopes


def check_until(last_day: date | None) -> None:
    if last_day and last_day < date.today():
        raise InputError(f"the end of consent, {last_day}, is in the past")
