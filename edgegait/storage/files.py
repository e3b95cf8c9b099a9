"""Small files: read into validated structures, and written so that a power cut cannot tear them."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from edgegait.errors import EdgegaitError, InputError, plainly

LARGEST_BYTES = 64 * 1024
_LARGEST_JSON_BYTES = 4 << 20
T = TypeVar("T")


def read_bounded(path: Path, most_bytes: int) -> bytes:
    with path.open("rb") as file:
        content = file.read(most_bytes + 1)
    if len(content) > most_bytes:
        size = f"{most_bytes >> 20} MB" if most_bytes >> 20 else f"{most_bytes >> 10} KB"
        raise InputError(f"{path}: larger than {size}")
    return content


def read_toml(path: Path, kind: type[T]) -> T:
    content = read_bounded(path, LARGEST_BYTES)
    try:
        return msgspec.toml.decode(content.decode("utf-8-sig"), type=kind)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"{path}: {plainly(error)}") from error


def read_json(path: Path, kind: type[T], *, missing: T | None = None) -> T:
    if missing is not None and not path.exists():
        return missing
    content = read_bounded(path, _LARGEST_JSON_BYTES)
    try:
        return msgspec.json.decode(content.decode("utf-8-sig"), type=kind)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not the file meant: {error}") from error


def write_json(path: Path, value: object) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(value)))


def write_whole(path: Path, content: bytes) -> None:
    """The file is its owner's alone, and is either as it was or complete."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    (partial := path.with_name(f".{path.name}.partial")).touch(0o600)
    partial.write_bytes(content)
    flush(partial)
    partial.replace(path)
    flush(path.parent)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path, *, or_else: str | None = None) -> Iterator[None]:
    """Lock a file or a folder. Wait for whoever holds it or, given `or_else`, raise that."""
    lock = os.open(path, os.O_RDONLY | (0 if path.is_dir() else os.O_CREAT), 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (fcntl.LOCK_NB if or_else else 0))
        except BlockingIOError as error:
            raise EdgegaitError(or_else) from error
        yield
    finally:
        os.close(lock)


def is_locked(path: Path) -> bool:
    try:
        with locked(path, or_else="it is"):
            return False
    except EdgegaitError:
        return True
