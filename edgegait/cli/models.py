"""The command `models fetch`."""

from __future__ import annotations

import os
from argparse import Namespace

from edgegait.config import Settings, data_folder
from edgegait.face import manifest


def fetch(options: Namespace) -> None:
    folder = data_folder(options.data_dir)
    models = folder / os.path.expanduser(Settings.load(folder).face_models)
    manifest.fetch(models)
    print(f"YuNet and SFace are in {models}. Enrol photos, and restart the service if it runs.")
