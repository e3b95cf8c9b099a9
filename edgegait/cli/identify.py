"""identify."""

from __future__ import annotations

import sys
from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from tqdm import tqdm

from edgegait.annotation import Annotator
from edgegait.capture.sources import Source, open_source
from edgegait.capture.writer import VideoWriter
from edgegait.cli.frames import frames_of
from edgegait.errors import InputError
from edgegait.events import Visit
from edgegait.pipeline import Pipeline


def identify(options: Namespace) -> None:
    with ExitStack() as stack:
        pipeline = stack.enter_context(closing(Pipeline.open(options.data_dir)))
        sources = [open_source(text, pipeline.settings.folder_fps) for text in options.sources]
        annotator = None
        if options.annotate:
            _refuse_to_overwrite(options.annotate, sources)
            annotator = Annotator(
                stack.enter_context(VideoWriter(options.annotate, sources[0].fps))
            )
        for source in sources:
            for frame, seconds in frames_of(source, pipeline.settings):
                visits = pipeline.process(frame, seconds)
                _print_ended(visits, source, options.json)
                if annotator:
                    annotator.write(frame, pipeline.observer.passages.values(), visits)
            _print_ended(pipeline.finish(), source, options.json)


def _refuse_to_overwrite(video: Path, sources: list[Source]) -> None:
    if video.exists() and any(not s.live and video.samefile(s.name) for s in sources):
        raise InputError(f"{video}: --annotate would overwrite a source")


def _print_ended(visits: list[Visit], source: Source, as_json: bool) -> None:
    for visit in visits:
        if visit.phase == "ended":
            tqdm.write(
                visit.stamped().to_json(source=source.name)
                if as_json
                else f"{source.name}  {visit}"
            )
            sys.stdout.flush()
