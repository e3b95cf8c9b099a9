"""identify and run."""

from __future__ import annotations

import signal
import sys
from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import asdict
from tqdm import tqdm

from edgegait.annotation import Annotator
from edgegait.capture.sources import Source, open_source
from edgegait.capture.writer import VideoWriter
from edgegait.cli.frames import frames_of
from edgegait.config import Settings, data_folder
from edgegait.errors import InputError
from edgegait.events import Visit
from edgegait.pipeline import Pipeline
from edgegait.service import Service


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


def run(options: Namespace) -> None:
    folder = data_folder(options.data_dir)
    given = {
        name: value
        for name in ("source", "broker", "device")
        if (value := getattr(options, name)) is not None
    }
    settings = Settings(**asdict(Settings.load(folder)) | given)
    if settings.source is None:
        raise InputError(f"give --source, or set source in {folder / 'config.toml'}")
    source = open_source(
        str(settings.source), settings.folder_fps, Path() if options.source else folder
    )
    service = Service(
        folder,
        settings,
        source,
        lambda visit: print(visit.to_json(), flush=True),
        loop=options.loop,
    )
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: service.stop())
    service.run()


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
