"""Reads the TOML files that users type into validated structures."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

import msgspec

from edgegait.errors import InputError

LARGEST_BYTES = 64 * 1024
T = TypeVar("T")


def read_toml(path: Path, kind: type[T]) -> T:
    with path.open("rb") as file:
        content = file.read(LARGEST_BYTES + 1)
    if len(content) > LARGEST_BYTES:
        raise InputError(f"{path}: larger than {LARGEST_BYTES // 1024} KB")
    try:
        return msgspec.toml.decode(content.decode("utf-8-sig"), type=kind)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"{path}: {str(error).replace('`$.', '`')}") from error
