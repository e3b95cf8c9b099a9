"""A whole fleet as one file, which holds its secrets and everybody's walks."""

from __future__ import annotations

import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from edgegait.config import FLEET_KEYS
from edgegait.errors import InputError
from edgegait.history.store import FILE as HISTORY
from edgegait.storage.database import Database


def back_up(folder: Path, file: Path) -> None:
    # A back-up would keep the history past its days, and past `forget`.
    sources = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not path.name.endswith("-journal")
        and not path.name.startswith(HISTORY)
    ]
    file.touch(0o600, exist_ok=False)
    with ZipFile(file, "w") as archive, TemporaryDirectory(dir=folder) as scratch:
        for path in sources:
            copy = path
            if path.suffix == ".db":  # the server may be writing to it
                with closing(Database(path, [])) as database:
                    database.copy_to(copy := Path(scratch) / path.name)
            archive.write(copy, path.relative_to(folder))


def restore(file: Path, folder: Path) -> None:
    if folder.exists():
        raise InputError(f"{folder} exists; restore into a new folder")
    try:
        with ZipFile(file) as archive:
            archive.getinfo(FLEET_KEYS)
            folder.mkdir(0o700, parents=True)
            archive.extractall(folder)
    except (BadZipFile, KeyError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise InputError(f"{file} is damaged, or is not a fleet's back-up") from error
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
