"""A source's frames, behind a progress bar."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from edgegait.arrays import Image
from edgegait.capture.sources import Source
from edgegait.config import Settings
from edgegait.service import feed_from


def frames_of(
    source: Source, settings: Settings, live_s: float = math.inf
) -> Iterator[tuple[Image, float]]:
    """A camera is watched for `live_s`. The bar shows only on a terminal."""
    deadline = time.monotonic() + (live_s if source.live else math.inf)
    with tqdm(
        desc=Path(source.name).name, total=source.length, unit="frame", leave=False, disable=None
    ) as bar:
        for taken in feed_from(source, settings):
            if time.monotonic() > deadline:
                return
            if taken:
                bar.update()
                yield taken
