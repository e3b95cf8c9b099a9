"""The command `identify`."""

from __future__ import annotations

import os
from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from edgegait.baselines.markers import is_marker_file
from edgegait.capture.feed import Feed
from edgegait.capture.folders import with_photos
from edgegait.capture.pictures import is_photo, read_photo
from edgegait.capture.sources import Source, open_source
from edgegait.capture.writer import VideoWriter
from edgegait.cli.frames import print_above_progress, settings_for, with_progress
from edgegait.config import Settings, data_folder
from edgegait.errors import InputError
from edgegait.events import Visit
from edgegait.pipeline import Pipeline
from edgegait.roster.store import Roster
from edgegait.web.annotation import Annotator


def identify(options: Namespace) -> None:
    folder = data_folder(options.data_dir)
    settings = settings_for(folder, options)
    if any(map(is_marker_file, options.sources)):
        return _identify_markers(folder, settings, options)
    texts = with_photos(options.sources, settings)
    films = {t: open_source(t, settings, folder=folder) for t in texts if not is_photo(t)}
    with ExitStack() as stack:
        pipeline, video = (
            stack.enter_context(closing(Pipeline.at(folder, settings, learns=False))),
            None,
        )
        if options.annotate:
            _check_output(options.annotate, texts, has_film=bool(films))
            fps = next(iter(films.values())).fps
            video = stack.enter_context(VideoWriter(options.annotate, fps))
        for text in texts:
            if source := films.get(text):
                _identify_film(pipeline, source, video, options.json)
            else:
                _print_ended(pipeline.identify_photo(read_photo(Path(text))), text, options.json)
    return None


def _identify_film(
    pipeline: Pipeline, source: Source, video: VideoWriter | None, as_json: bool
) -> None:
    feed, annotator = Feed(source, pipeline.settings, viewer=pipeline), Annotator(pipeline)
    feed.every_frame = bool(video)
    try:
        for taken in filter(None, with_progress(source, feed)):
            visits = pipeline.process(*taken)
            _print_ended(visits, source.name, as_json)
            if video:
                annotator.note(visits)
                video.write(annotator.drawn(taken[0]))
    finally:  # a stream ends with an error, or with Ctrl-C
        _print_ended(pipeline.finish(), source.name, as_json)


def _identify_markers(folder: Path, settings: Settings, options: Namespace) -> None:
    from edgegait.baselines.marker_files import MarkerMatcher

    if options.annotate or not all(map(is_marker_file, options.sources)):
        raise InputError("give marker files alone, with no video and no --annotate")
    with closing(Roster(folder)) as roster:
        matcher = MarkerMatcher(roster, settings)
    for text in options.sources:
        _print_ended([matcher.identify(Path(text))], text, options.json)


def _check_output(video: Path, sources: list[str], *, has_film: bool) -> None:
    if not has_film:
        raise InputError("--annotate needs a video among the sources")
    paths = (os.path.expanduser(text) for text in sources)
    if video.exists() and any(os.path.exists(path) and video.samefile(path) for path in paths):
        raise InputError(f"{video}: --annotate would overwrite a source")


def _print_ended(visits: list[Visit], source: str, as_json: bool) -> None:
    for visit in visits:
        if visit.phase == "ended":
            line = visit.stamped().to_json(source=source) if as_json else f"{source}  {visit}"
            print_above_progress(line)
