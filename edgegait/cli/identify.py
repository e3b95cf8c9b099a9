"""identify."""

from __future__ import annotations

import sys
from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from tqdm import tqdm

from edgegait.baselines.markers import is_marker_file
from edgegait.capture.pictures import is_photo, read_photo
from edgegait.capture.sources import open_source
from edgegait.capture.writer import VideoWriter
from edgegait.cli.frames import frames_of, settings_for
from edgegait.config import Settings, data_folder
from edgegait.errors import InputError
from edgegait.events import Visit
from edgegait.pipeline import Pipeline
from edgegait.roster.store import Roster
from edgegait.web.annotation import Annotator


def identify(options: Namespace) -> None:
    folder = data_folder(options.data_dir)
    settings = settings_for(folder, options).changed({"learn_clothes_days": 0})  # a clip may be old
    if any(map(is_marker_file, options.sources)):
        return _identify_markers(folder, settings, options)
    films = {text: open_source(text, settings) for text in options.sources if not is_photo(text)}
    with ExitStack() as stack:
        pipeline = stack.enter_context(closing(Pipeline.at(folder, settings)))
        annotator, video = Annotator(pipeline), None
        if options.annotate:
            _check_output(options.annotate, options.sources, has_film=bool(films))
            video = stack.enter_context(
                VideoWriter(options.annotate, next(iter(films.values())).fps)
            )
        for text in options.sources:
            if not (source := films.get(text)):
                _print_ended(pipeline.identify_photo(read_photo(Path(text))), text, options.json)
                continue
            for frame, seconds in frames_of(source, settings, viewer=pipeline):
                visits = pipeline.process(frame, seconds)
                _print_ended(visits, source.name, options.json)
                if video:
                    annotator.note(visits)
                    video.write(annotator.drawn(frame))
            _print_ended(pipeline.finish(), source.name, options.json)
    return None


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
    paths = (Path(text).expanduser() for text in sources)
    if video.exists() and any(path.exists() and video.samefile(path) for path in paths):
        raise InputError(f"{video}: --annotate would overwrite a source")


def _print_ended(visits: list[Visit], source: str, as_json: bool) -> None:
    for visit in visits:
        if visit.phase == "ended":
            tqdm.write(visit.stamped().to_json(source=source) if as_json else f"{source}  {visit}")
            sys.stdout.flush()
