"""The command `calibrate`."""

from __future__ import annotations

from argparse import Namespace

from edgegait.capture.sources import open_source
from edgegait.cli.frames import frames_of
from edgegait.config import Settings, data_folder, save_settings
from edgegait.people.enrolment import tracklets_in
from edgegait.traits import calibration


def calibrate(options: Namespace) -> None:
    folder = data_folder(options.data_dir)
    settings = Settings.load(folder).camera(options.device)
    walks = [
        tracklet.walk()
        for source in [open_source(text, settings, folder=folder) for text in options.sources]
        for tracklet in tracklets_in(
            source.name, frames_of(source, settings, options.seconds), settings
        )
        if tracklet.was_alone
    ]
    placement = calibration.calibrate(walks, options.height, options.fov).placement
    save_settings(folder, placement, options.device)
    print(f"Saved in {folder / 'config.toml'}; restart the service if it runs.")
    for key, value in placement.items():
        print(f"{key} = {value}")
