"""The sources that a command names, and their frames behind a progress bar."""

from __future__ import annotations

import logging
import math
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from edgegait.capture.feed import Feed
from edgegait.capture.ring import Taken
from edgegait.capture.sources import Source, open_source
from edgegait.capture.viewer import Viewer
from edgegait.config import Settings
from edgegait.errors import InputError

_log = logging.getLogger(__name__)


def settings_for(folder: Path, options: Namespace) -> Settings:
    """The folder's, unless the command's options say otherwise."""
    given = {key: getattr(options, key, None) for key in ("source", "broker", "matcher")}
    camera = Settings.load(folder).camera(getattr(options, "device", None))
    return camera.changed({k: v for k, v in given.items() if v is not None})


def door_source(folder: Path, settings: Settings, options: Namespace) -> Source:
    """A path in config.toml is relative to the data folder."""
    if settings.source is None:
        raise InputError(f"give --source, or set source in {folder / 'config.toml'}")
    base = Path() if options.source else folder
    return open_source(str(settings.source), settings, base, folder=folder)


def frames_of(
    source: Source, settings: Settings, live_s: float, viewer: Viewer | None = None
) -> Iterator[Taken]:
    """Every frame of a file, or those of a camera for `live_s`.

    If the camera stops sooner, what it has shown is still of use.
    """
    deadline, has_frames = time.monotonic() + (live_s if source.live else math.inf), False
    try:
        for taken in with_progress(source, Feed(source, settings, viewer=viewer)):
            if time.monotonic() > deadline:
                return
            if taken:
                has_frames = True
                yield taken
    except InputError as error:
        if not (source.live and has_frames):
            raise
        _log.warning("%s", error)


def with_progress(source: Source, feed: Feed) -> Iterator[Taken | None]:
    """The bar shows only on a terminal, and counts the frames that were passed over too."""
    if not sys.stderr.isatty():
        yield from feed
        return
    from tqdm import tqdm

    with tqdm(desc=Path(source.name).name, total=source.length, unit="frame", leave=False) as bar:
        for taken in feed:
            if taken:
                bar.update(1 if source.live else round(taken[1] * source.fps) - bar.n)
            yield taken


def print_above_progress(line: str) -> None:
    if sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.write(line)
    else:
        print(line)
    sys.stdout.flush()
