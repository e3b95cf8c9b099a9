"""Video files, folders of frames, cameras and streams, behind one interface."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Protocol, runtime_checkable

from edgegait.capture.address import no_such_source, public_name
from edgegait.capture.folders import FrameFolder
from edgegait.capture.packets import Packet
from edgegait.capture.picamera import PiCamera
from edgegait.capture.ring import Taken
from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError

_BOARD_CAMERA = re.compile(r"(picamera|csi)(?::(\d))?")
_OLDEST_AV = 17  # Raspberry Pi OS installs an older one with picamera2


class Source(Protocol):
    name: str  # safe to show: it holds no password
    live: bool
    fps: float  # nominal; only the timestamps measure time

    @property
    def length(self) -> int | None:
        """In frames, if known."""

    def frames(self) -> Iterator[tuple[Image, float]]:
        """Every frame in BGR, and its time in seconds, from the start each time it is called."""


@runtime_checkable
class ScalingCamera(Protocol):
    def small_frames(self, wants_detail: Callable[[], bool] | None) -> Iterator[Taken]:
        """Frames that the camera has shrunk, and large ones too while `wants_detail` says so."""


def open_source(
    text: str, settings: Settings | None = None, base: Path = Path(), *, folder: Path | None = None
) -> Source:
    """`text` is relative to `base`, and the paths in the settings to `folder`, if that differs."""
    settings, folder = settings or Settings(), folder or base
    source = _opened(text, settings, base, folder)
    if settings.face_source and text == str(settings.source):
        large = _opened(settings.face_source, settings, folder, folder)
        if not (isinstance(source, Video) and isinstance(large, Video)) or (
            source.live != large.live
        ):
            raise InputError("source and face_source must be two streams, or two video files")
        source.face_source = large
    return source


def check_library(text: str, base: Path) -> None:
    """Refuse a source that needs PyAV where that cannot be loaded, without opening the source."""
    is_raw = text.strip().startswith("gst:") or _BOARD_CAMERA.fullmatch(text.strip())
    if not (is_raw or os.path.isdir(base / os.path.expanduser(text))):
        _load_av()


def _opened(text: str, settings: Settings, base: Path, folder: Path) -> Source:
    path, word = base / os.path.expanduser(text), text.strip()
    if os.path.isfile(path):
        return VideoFile(path)
    if text and os.path.isdir(path):
        return FrameFolder(path, settings.folder_fps)
    board = _BOARD_CAMERA.fullmatch(word)
    if board and board[1] == "picamera":
        return PiCamera(int(board[2] or 0), settings)
    if board or word.startswith("gst:"):
        from edgegait.capture.gstreamer import GStreamer

        if board:
            return GStreamer.jetson(int(board[2] or 0), settings)
        return GStreamer("gst", word[4:], settings)
    if re.match(r"\w+://", word):
        return Stream(word, settings, folder)
    if word.startswith(("/dev/video", "/dev/v4l/")) or word.isdecimal():
        return UsbCamera(word, settings)
    raise no_such_source(text)


def _load_av() -> None:
    """It takes 18 MB, so it is loaded only for the sources that need it."""
    with suppress(ImportError):
        if int(import_module("av").__version__.split(".")[0]) >= _OLDEST_AV:
            return
    raise InputError(
        f"the source needs the library av (PyAV) {_OLDEST_AV} or later, which is missing; install"
        " it, or add its wheel for this board to the release"
    )


class Video(ABC):
    """A source of compressed frames, which need be decoded only when they are of use."""

    name: str
    live, fps = True, 25.0
    length: int | None = None
    face_source: Video | None = None  # the same camera's large stream

    def __init__(self) -> None:
        _load_av()

    @abstractmethod
    def packets(self) -> Iterator[Packet]:
        """From the start each time that it is called."""

    def frames(self) -> Iterator[tuple[Image, float]]:
        from edgegait.capture.demuxer import decoded

        return decoded(self.packets())


class VideoFile(Video):
    live = False

    def __init__(self, path: Path) -> None:
        super().__init__()
        from edgegait.capture.demuxer import FileDemuxer

        self._file = FileDemuxer(path)
        self.name, self.fps, self.length = str(path), self._file.fps, self._file.length

    def packets(self) -> Iterator[Packet]:
        return self._file.packets()


class UsbCamera(Video):
    def __init__(self, device: str, settings: Settings) -> None:
        super().__init__()
        self.name = f"/dev/video{device}" if device.isdecimal() else device
        self._size = settings.camera_size

    def packets(self) -> Iterator[Packet]:
        from edgegait.capture.demuxer import camera_packets

        return camera_packets(self.name, self._size)


class Stream(Video):
    def __init__(self, url: str, settings: Settings, folder: Path) -> None:
        super().__init__()
        self.name, (scheme, _, rest) = public_name(url), url.partition(":")
        self._url, self._tls = f"{scheme.lower()}:{rest}", {}
        if scheme.lower() in ("rtsps", "https", "rtmps"):
            from edgegait.capture.tls import tls_options

            pinned = settings.camera_certificate
            self._tls = tls_options(folder / os.path.expanduser(pinned) if pinned else None)

    def packets(self) -> Iterator[Packet]:
        from edgegait.capture.demuxer import stream_packets

        return stream_packets(self.name, self._url, self._tls)
