"""A folder of face models: its manifest, and fetching OpenCV's from the hub."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from edgegait.errors import EdgegaitError, InputError
from edgegait.storage.files import write_whole

MANIFEST = "manifest.toml"
_DETECTOR, _EMBEDDER = "face_detection_yunet_2023mar.onnx", "face_recognition_sface_2021dec.onnx"
HUB_FILES = {  # name: repository, bytes, SHA-256
    _DETECTOR: (
        "opencv/face_detection_yunet",
        232_589,
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    ),
    _EMBEDDER: (
        "opencv/face_recognition_sface",
        38_696_353,
        "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
    ),
}
_HUB_MANIFEST = f"""\
detector = "{_DETECTOR}"
embedder = "{_EMBEDDER}"
threshold = 0.363
threshold_source = "OpenCV's model zoo, for SFace on LFW"
"""


class Manifest(Struct, forbid_unknown_fields=True, frozen=True):
    """docs/faces.md describes each key."""

    detector: str
    embedder: str | None = None
    colours: Literal["rgb", "bgr"] = "rgb"
    mean: float = 0
    scale: Annotated[float, Meta(gt=0)] = 1
    threshold: Annotated[float, Meta(gt=0, lt=1)] | None = None
    threshold_source: str = ""

    def __post_init__(self) -> None:
        if self.threshold and not self.threshold_source.strip():
            raise ValueError("a threshold needs a threshold_source: where it was measured")


def fetch(folder: Path) -> None:
    """Download the models. The manifest is written last, so a partial download is never used."""
    from http.client import HTTPException
    from urllib.request import urlopen

    manifest = folder / MANIFEST
    if manifest.exists() and manifest.read_bytes() != _HUB_MANIFEST.encode():
        raise InputError(f"{manifest} describes models of your own; move it away first")
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    for name, (repository, size, digest) in HUB_FILES.items():
        path = folder / name
        if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == digest:
            continue
        try:
            with urlopen(f"{hub}/{repository}/resolve/main/{name}", timeout=30) as answer:
                content = answer.read(size + 1)
        except (OSError, HTTPException) as error:
            raise EdgegaitError(f"cannot fetch {name} from the hub: {error}") from error
        if hashlib.sha256(content).hexdigest() != digest:
            raise EdgegaitError(f"the hub's {name} does not have the expected SHA-256 sum")
        write_whole(path, content)
    write_whole(manifest, _HUB_MANIFEST.encode())
