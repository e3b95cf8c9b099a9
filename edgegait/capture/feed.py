"""Gives the pipeline the frames that it needs from a source, upright and at the working size."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import cv2

from edgegait.capture.geometry import Geometry, Size
from edgegait.capture.packets import Packet
from edgegait.capture.reader import QUIET_S, FrameReader, PacketReader
from edgegait.capture.ring import Taken
from edgegait.capture.sources import ScalingCamera, Source, Video
from edgegait.capture.viewer import Viewer
from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.vision.frames import working_frame

if TYPE_CHECKING:
    from edgegait.capture.face_stream import FaceStream

_NEWS_S = 60  # for how long a change of size is reported


class Feed:
    """With a `viewer`, frames that it has no use for are not decoded, unless `every_frame` is set.

    With `loop`, a failed camera is opened again, and a file plays for ever at its own pace.
    Otherwise a file is read on the caller's thread, and gives the same frames at each run.
    """

    def __init__(
        self,
        source: Source,
        settings: Settings,
        *,
        loop: bool = False,
        viewer: Viewer | None = None,
    ) -> None:
        self.every_frame = False
        self._source, self._settings, self._viewer = source, settings, viewer
        self._uses_faces = bool(viewer and viewer.uses_faces)
        self._large = source.face_source if isinstance(source, Video) and self._uses_faces else None
        self._reader: PacketReader | FrameReader | None = None
        self._large_reader: PacketReader | None = None
        if source.live or loop:
            size_bytes = settings.buffer_mb << 20
            if isinstance(source, Video):
                self._reader = PacketReader(source, size_bytes, loop)
            else:
                self._reader = FrameReader(source, self._raw_frames, size_bytes, loop)
            if self._large:  # gait goes on without it, so its failure is never the end
                self._large_reader = PacketReader(self._large, size_bytes, loop=True)
        self._readers = [reader for reader in (self._reader, self._large_reader) if reader]
        self._stopped = False
        self._size: Size | None = None
        self._resized_at = -math.inf

    @property
    def fps(self) -> float:
        """The rate at which the source delivers frames, whether they are decoded or not."""
        return round(self._reader.fps if self._reader else self._source.fps, 1)

    @property
    def dropped(self) -> int:
        return self._reader.ring.dropped if self._reader else 0

    @property
    def problem(self) -> str | None:
        if self._reader and (problem := self._reader.problem):
            return problem
        if self._large_reader and (problem := self._large_reader.problem):
            return f"face_source: {problem}"
        if self._source.live and self._size and time.monotonic() - self._resized_at < _NEWS_S:
            width, height = self._size
            return f"{self._source.name}: the picture's size changed to {width}x{height}"
        return None

    @property
    def is_stuck(self) -> bool:
        """A driver has not returned for so long that only a restart can help."""
        return bool(self._reader and self._reader.is_stuck)

    def __iter__(self) -> Iterator[Taken | None]:
        """Frames, each valid until the next; and None for each second without one."""
        for reader in self._readers:
            reader.start()
        try:
            source = self._source
            for taken in self._decoded(source) if isinstance(source, Video) else self._raw():
                if self._stopped:
                    return
                yield taken
        finally:
            for reader in self._readers:
                reader.stop()
        if self._reader and self._reader.failure:
            raise self._reader.failure

    def stop(self) -> None:
        """It takes no lock, so a signal handler may call it."""
        self._stopped = True

    def _raw(self) -> Iterator[Taken | None]:
        if not isinstance(self._reader, FrameReader):
            yield from self._raw_frames()
            return
        ring = self._reader.ring
        while (taken := ring.get(QUIET_S)) or not ring.exhausted:
            yield taken

    def _raw_frames(self) -> Iterator[Taken]:
        source, geometry = self._source, Geometry().then(self._settings)
        frames: Iterator[Taken]
        if isinstance(source, ScalingCamera):
            frames = source.small_frames(self._wants_detail if self._uses_faces else None)
        else:
            frames = ((f, s, f if self._wants_detail() else None) for f, s in source.frames())
        for frame, seconds, detail in frames:
            self._note_size((frame.shape[1], len(frame)))
            upright = _upright(frame, geometry)
            if detail is not None:
                detail = upright if detail is frame else _upright(detail, geometry)
            frame = working_frame(upright, self._settings.working_height)
            yield frame, seconds, detail

    def _wants_detail(self) -> bool:
        return bool(self._uses_faces and self._viewer and self._viewer.is_tracking)

    def _decoded(self, source: Video) -> Iterator[Taken | None]:
        from edgegait.capture.gate import MotionGate  # which loads PyAV

        reader = self._reader if isinstance(self._reader, PacketReader) else None
        gate, faces, gave_at = None, self._face_stream(), time.monotonic()
        for packet in _drained(reader) if reader else source.packets():
            if packet:
                if not gate or packet.stream is not gate.stream:
                    gives_detail = self._uses_faces and not faces
                    gate = MotionGate(
                        packet.stream, self._settings, self._viewer, gives_detail=gives_detail
                    )
                gate.every_frame = self.every_frame
                for taken in gate.frames() if gate.take(packet) else ():
                    self._note_size(gate.size)
                    yield self._with_face(taken, faces) if faces else taken
                    gave_at = time.monotonic()
                if reader:
                    reader.is_idle = not gate.is_open(packet)
            if reader and time.monotonic() - gave_at >= QUIET_S:
                yield None
                gave_at = time.monotonic()

    def _face_stream(self) -> FaceStream | None:
        if not self._large:
            return None
        from edgegait.capture.face_stream import FaceStream

        if self._large_reader:
            return FaceStream(partial(self._large_reader.ring.get, 0), self._settings)
        packets = self._large.packets()
        return FaceStream(lambda: next(packets, None), self._settings)

    def _with_face(self, taken: Taken, faces: FaceStream) -> Taken:
        (frame, seconds, _), theirs = taken, taken[1]
        is_wanted = bool(self._viewer and self._viewer.wants_face)
        if self._reader and self._large_reader:
            # Each stream has its own clock, so they are matched by when their packets arrive.
            theirs += self._reader.delay_s - self._large_reader.delay_s
            self._large_reader.is_idle = not self._wants_detail()
        faces.advance(theirs)
        return frame, seconds, faces.detail(theirs, frame) if is_wanted else None

    def _note_size(self, size: Size) -> None:
        if self._size not in (None, size):
            self._resized_at = time.monotonic()
        self._size = size


def _drained(reader: PacketReader) -> Iterator[Packet | None]:
    while (packet := reader.ring.get(QUIET_S)) or not reader.ring.exhausted:
        yield packet


def _upright(picture: Image, geometry: Geometry) -> Image:
    if geometry.pixel_aspect != 1:
        picture = cv2.resize(picture, None, fx=geometry.pixel_aspect, fy=1)
    return geometry.upright(picture)
