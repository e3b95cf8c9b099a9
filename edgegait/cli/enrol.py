"""enrol."""

from __future__ import annotations

import logging
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from edgegait.baselines.markers import is_marker_file
from edgegait.capture.pictures import is_photo
from edgegait.capture.sources import open_source
from edgegait.cli.frames import frames_of, settings_for
from edgegait.cli.words import count
from edgegait.config import Settings, data_folder
from edgegait.errors import InputError
from edgegait.matchers import open_recogniser
from edgegait.people.enrolment import EmbeddedWalk, read_clip
from edgegait.people.erasure import erase_lapsed
from edgegait.people.photos import face_to_enrol
from edgegait.recognition.recogniser import Recogniser
from edgegait.recognition.walks import NetworkMatcher
from edgegait.roster.names import check_until, clean_name, scopes_of
from edgegait.roster.records import NewWalk

_ENOUGH_CYCLES = 4
_log = logging.getLogger(__name__)


def enrol(options: Namespace) -> None:
    name, scopes = clean_name(options.name), scopes_of(options.consent)
    check_until(options.until)
    folder = data_folder(options.data_dir)
    settings = settings_for(folder, options)
    erase_lapsed(folder)
    with closing(open_recogniser(folder, settings)) as recogniser:
        models = recogniser.face_models
        embeddings = [
            face_to_enrol(Path(text), models) for text in options.sources if is_photo(text)
        ]
        captured = [
            _captured(Path(text), settings) for text in options.sources if is_marker_file(text)
        ]
        takes = _takes(options, settings, recogniser, may_fail=bool(embeddings or captured))
        photos = list(map(models.photo, embeddings)) if models else []
        walks = [take.walk for take in takes]
        for other in recogniser.lookalikes(name, walks, embeddings):
            _log.warning(
                "warning: this matches %s, who is already enrolled; check it, or neither may be"
                " named",
                other,
            )
        walks += captured
        added = recogniser.roster.enrol(
            name, scopes, walks, photos, until=options.until, replace=options.replace
        )
        total = sum(walk.cycles for walk in recogniser.roster.person(name).walks)
        if isinstance(recogniser.gait, NetworkMatcher):
            recogniser.gait.reload()  # makes the new vectors, so that a service need not
    if photos:
        print(f"{name}: {count(len(photos), 'photo')}")
    if walks:
        repeated = f" ({len(walks) - added} enrolled before)" if added < len(walks) else ""
        cycles = count(sum(walk.cycles for walk in walks), "usable cycle")
        print(f"{name}: {cycles} in {count(len(walks), 'walk')}{repeated}; {total} in all")
    if total < _ENOUGH_CYCLES:
        print(
            f"Add walks until there are {_ENOUGH_CYCLES} cycles or more, best at the door itself"
            " and in other clothes."
        )


def _captured(path: Path, settings: Settings) -> NewWalk:
    from edgegait.baselines.marker_files import marker_walk

    return marker_walk(path, settings)


def _takes(
    options: Namespace, settings: Settings, recogniser: Recogniser, *, may_fail: bool
) -> list[EmbeddedWalk]:
    sources = [
        open_source(text, settings)
        for text in options.sources
        if not is_photo(text) and not is_marker_file(text)
    ]
    clips = [
        read_clip(s.name, frames_of(s, settings, options.seconds), settings, recogniser.model)
        for s in sources
    ]
    takes = [take for clip in clips for take in clip.takes]
    unusable = [
        f"{source.name}: no usable cycle: {clip.remedy}"
        for source, clip in zip(sources, clips, strict=True)
        if clip.remedy
    ]
    if unusable and not takes and (options.replace or not may_fail):
        raise InputError(unusable[0])
    for line in unusable:
        _log.warning(line)
    return takes
