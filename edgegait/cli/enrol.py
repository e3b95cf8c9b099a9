"""The command `enrol`."""

from __future__ import annotations

import logging
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from edgegait.baselines.markers import is_marker_file
from edgegait.capture.folders import with_photos
from edgegait.capture.pictures import is_photo
from edgegait.capture.sources import open_source
from edgegait.cli.frames import frames_of, settings_for
from edgegait.cli.words import count
from edgegait.config import data_folder
from edgegait.errors import InputError
from edgegait.matchers import open_recogniser
from edgegait.people.checks import enrol_clips
from edgegait.people.enrolment import Clip, EmbeddedWalk, clip_of, visits_in
from edgegait.people.erasure import erase_lapsed
from edgegait.people.photos import face_to_enrol
from edgegait.pipeline import Pipeline
from edgegait.recognition.recogniser import Recogniser
from edgegait.roster.names import check_until, clean_name, scopes_of

_ENOUGH_CYCLES = 4
_log = logging.getLogger(__name__)


def enrol(options: Namespace) -> None:
    name, scopes = clean_name(options.name), scopes_of(options.consent)
    check_until(options.until)
    folder = data_folder(options.data_dir)
    settings = settings_for(folder, options)
    erase_lapsed(folder)
    with closing(open_recogniser(folder, settings)) as recogniser:
        clips = [
            _clip(text, recogniser, options.seconds)
            for text in with_photos(options.sources, settings)
        ]
        walks = [take.walk for clip in clips for take in clip.takes]
        photos = sum(len(clip.faces) for clip in clips)
        unusable = [f"{clip.name}: no usable cycle: {clip.remedy}" for clip in clips if clip.remedy]
        if unusable and not walks and (options.replace or not photos):
            raise InputError(unusable[0])
        added, warnings = enrol_clips(
            recogniser, name, scopes, clips, until=options.until, replace=options.replace
        )
        total = sum(walk.cycles for walk in recogniser.roster.person(name).walks)
    for line in [*unusable, *(f"warning: {warning}" for warning in warnings)]:
        _log.warning("%s", line)
    if photos:
        print(f"{name}: {count(photos, 'photo')}")
    if walks:
        repeated = f" ({len(walks) - added} enrolled before)" if added < len(walks) else ""
        cycles = count(sum(walk.cycles for walk in walks), "usable cycle")
        print(f"{name}: {cycles} in {count(len(walks), 'walk')}{repeated}; {total} in all")
    if total < _ENOUGH_CYCLES:
        print(
            f"Add walks until there are {_ENOUGH_CYCLES} cycles or more, best at the door itself"
            " and in other clothes."
        )


def _clip(text: str, recogniser: Recogniser, seconds: float) -> Clip:
    settings, models = recogniser.settings, recogniser.face_models
    if is_marker_file(text):
        from edgegait.baselines.marker_files import marker_walk

        return Clip(text, [EmbeddedWalk(marker_walk(Path(text), settings), None)], [])
    if is_photo(text):
        return Clip(text, [], [face_to_enrol(Path(text), models)])
    source = open_source(text, settings, folder=recogniser.roster.folder)
    pipeline = Pipeline(settings, face_models=models)
    visits = visits_in(source.name, frames_of(source, settings, seconds, pipeline), pipeline)
    return clip_of(source.name, visits, settings, recogniser.model)
