"""The sources that a command names, and their frames behind a progress bar."""

from __future__ import annotations

import math
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from edgegait.capture.feed import Feed, Viewer
from edgegait.capture.sources import Source, open_source
from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError


def settings_for(folder: Path, options: Namespace) -> Settings:
    """The folder's, unless the command's options say otherwise."""
    given = {key: getattr(options, key, None) for key in ("source", "broker", "device", "matcher")}
    return Settings.load(folder).changed({k: v for k, v in given.items() if v is not None})


def door_source(folder: Path, settings: Settings, options: Namespace) -> Source:
    """A path in config.toml is relative to the data folder."""
    if settings.source is None:
        raise InputError(f"give --source, or set source in {folder / 'config.toml'}")
    return open_source(str(settings.source), settings, Path() if options.source else folder)


def frames_of(
    source: Source, settings: Settings, live_s: float = math.inf, *, viewer: Viewer | None = None
) -> Iterator[tuple[Image, float]]:
    """A camera is watched for `live_s`. The bar shows only on a terminal."""
    from tqdm import tqdm

    deadline = time.monotonic() + (live_s if source.live else math.inf)
    with tqdm(
        desc=Path(source.name).name, total=source.length, unit="frame", leave=False, disable=None
    ) as bar:
        for taken in Feed(source, settings, viewer=viewer):
            if time.monotonic() > deadline:
                return
            if taken:
                bar.update()
                yield taken
