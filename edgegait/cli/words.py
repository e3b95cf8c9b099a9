"""How commands word what they print."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import msgspec


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def print_json(value: object) -> None:
    print(json.dumps(msgspec.to_builtins(value)))


def printable(value: object) -> str:
    """What a door or a file says must not drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
