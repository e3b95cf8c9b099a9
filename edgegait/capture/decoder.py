"""Turns packets into pictures, with FFmpeg through PyAV."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterable, Iterator
from typing import cast

import av
import cv2
from av.video.reformatter import Interpolation, VideoReformatter

from edgegait.capture.geometry import Geometry, Size
from edgegait.capture.packets import Packet
from edgegait.compute.arrays import Image
from edgegait.vision.frames import LARGEST_SIDE

LIMITS = {"max_pixels": str(LARGEST_SIDE**2)}  # FFmpeg refuses more before it allocates anything
HARDWARE = {"h264": "h264_v4l2m2m", "hevc": "hevc_v4l2m2m"}
# For these, the extradata is all that a second decoder needs.
_SELF_CONTAINED = {"h264", "hevc", "mjpeg", "mpeg4", "mpeg2video", "vp8", "vp9", "libdav1d"}
_LARGE_PX = 1280 * 720  # above this, one core of a small board cannot keep up
_MOST_LOAD, _THREADS = 0.6, 3  # a share of one core, and how many take over above it
_USUAL_FPS = 25.0
_TICKS = 1_000_000  # a second
_LONGEST_DELAY = 25  # packets that a hardware decoder may take without giving a picture
_log = logging.getLogger(__name__)


class VideoStream:
    """One opening of a video: what its packets are, and how its pictures are shown."""

    def __init__(self, stream: av.VideoStream, *, live: bool, has_clock: bool) -> None:
        context = self.context = stream.codec_context
        self.has_clock = has_clock
        # AVI, like a raw stream, times its packets in the order of decoding and not of showing.
        is_reordered = stream.container.format.name == "avi" and context.has_b_frames
        self.times_pictures = has_clock and not is_reordered
        self.is_intra_only = context.codec.intra_only
        self.can_decode_keys_apart = self.is_intra_only or context.name in _SELF_CONTAINED
        is_large = context.width * context.height > _LARGE_PX
        self.hardware = HARDWARE.get(context.name) if live and is_large else None
        self.needs_threads = False
        # A raw stream has no clock, and only its codec knows the rate.
        rate = stream.average_rate if has_clock else context.framerate
        self.fps = float(rate) if rate and 0 < rate < 1000 else _USUAL_FPS
        aspect = stream.sample_aspect_ratio or context.sample_aspect_ratio
        self.geometry = Geometry(float(aspect or 1))

    def decoder(self, least_rows: int | None = None) -> Decoder:
        """With `least_rows`, JPEG frames are decoded at the smallest size that has as many."""
        return HardwareDecoder(self) if self.hardware else Decoder(self, least_rows)


class Decoder:
    """Passes over damaged packets. The pictures' times always rise."""

    def __init__(self, stream: VideoStream, least_rows: int | None = None) -> None:
        self._stream, self._least_rows, self._seconds = stream, least_rows, -math.inf
        self._context = self._new_context(threads=1)
        self._count, self._spent_s = 0, 0.0

    def decode(self, packets: Iterable[Packet]) -> Iterator[tuple[av.VideoFrame, float]]:
        """Pictures and their times. A decoder may hold a few back until later packets come."""
        stream = self._stream
        for packet in packets:
            if packet.data is not None:
                packet.data.pts = round(packet.seconds * _TICKS)
            for picture in self._keep_up(packet) + self._pictures(packet):
                seconds = packet.seconds if picture.pts is None else picture.pts / _TICKS
                is_timed = stream.times_pictures or picture.key_frame or self._seconds < 0
                if not is_timed or seconds <= self._seconds:
                    seconds = self._seconds + 1 / stream.fps
                self._seconds = seconds
                yield picture, seconds

    def key_frame(self, packet: Packet) -> av.VideoFrame | None:
        """Decode one packet with nothing before it or after it."""
        pictures = self._pictures(packet) + self._pictures(packet._replace(data=None))
        self._context.flush_buffers()
        return pictures[0] if pictures else None

    def _pictures(self, packet: Packet) -> list[av.VideoFrame]:
        began = time.thread_time()
        try:
            return self._context.decode(packet.data)
        except av.FFmpegError:
            return []
        finally:
            self._count += 1
            self._spent_s += time.thread_time() - began

    def _keep_up(self, packet: Packet) -> list[av.VideoFrame]:
        """Threads cost memory, so they start only if one is too slow. Gives what was held back."""
        stream = self._stream
        if not packet.is_key or stream.is_intra_only or self._context.thread_count > 1:
            return []
        if self._count >= stream.fps / 2:
            stream.needs_threads |= self._spent_s > _MOST_LOAD * self._count / stream.fps
        if not (stream.needs_threads and self._context is not stream.context):
            return []
        rest = self._pictures(packet._replace(data=None)) if self._count else []
        self._context = self._new_context(_THREADS)
        return rest

    def _new_context(self, threads: int) -> av.VideoCodecContext:
        original = self._stream.context
        context = _like(original, original.name) if original.name in _SELF_CONTAINED else original
        if not context.is_open:
            context.options, context.thread_count = dict(LIMITS), threads
            context.thread_type = "AUTO"
            if self._least_rows and original.name == "mjpeg":
                spare = min(original.width, original.height) // self._least_rows
                context.options["lowres"] = str(min(max(spare.bit_length() - 1, 0), 3))
        return context


class HardwareDecoder(Decoder):
    """A board's decoder, for as long as it works. Then software takes over, and no frame is lost.

    Its first picture must match the one from software, since a driver may lay it out wrongly.
    """

    def __init__(self, stream: VideoStream) -> None:
        super().__init__(stream)
        self._board: av.VideoCodecContext | None = None
        self._since_key: list[Packet] = []
        self._delay = 0  # packets since the last picture
        self._last_pts = -math.inf

    def _pictures(self, packet: Packet) -> list[av.VideoFrame]:
        if not self._stream.hardware:
            return super()._pictures(packet)
        if packet.is_key and not self._delay:
            self._since_key.clear()
        self._since_key.append(packet)
        try:
            pictures = self._from_the_board(self._stream.hardware, packet)
        except (av.FFmpegError, ValueError) as error:
            _log.info("decoding in software, since %s failed: %s", self._stream.hardware, error)
            self._stream.hardware = None
            again = (p for kept in self._since_key for p in Decoder._pictures(self, kept))
            pictures = [p for p in again if (p.pts or 0) > self._last_pts]
            self._board, self._since_key = None, []
        self._last_pts = pictures[-1].pts or 0 if pictures else self._last_pts
        return pictures

    def _from_the_board(self, name: str, packet: Packet) -> list[av.VideoFrame]:
        self._board = self._board or _like(self._stream.context, name)
        pictures = self._board.decode(packet.data)
        self._delay = 0 if pictures else self._delay + 1
        if self._delay > _LONGEST_DELAY:
            raise ValueError("it gives no pictures")
        if pictures and self._last_pts == -math.inf:
            key = next((kept for kept in self._since_key if kept.is_key), packet)
            expected = Decoder(self._stream).key_frame(key)
            if not expected or not _are_alike(expected, pictures[0]):
                raise ValueError("its picture is wrong")
        return pictures


class Scaler:
    """Converts to BGR and resizes in one step. It is quickest when the sizes stay the same."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def upright(self, picture: av.VideoFrame, geometry: Geometry, size: Size) -> Image:
        width, height = geometry.turned(size)
        scaled = self._reformatter.reformat(
            picture, width, height, "bgr24", interpolation=Interpolation.AREA, threads=1
        )
        return geometry.upright(scaled.to_ndarray())


def _like(original: av.VideoCodecContext, name: str) -> av.VideoCodecContext:
    context = cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))
    context.extradata = original.extradata
    context.width, context.height = original.width, original.height
    return context


def _are_alike(*pictures: av.VideoFrame) -> bool:
    a, b = (Scaler().upright(picture, Geometry(), (64, 64)) for picture in pictures)
    return bool(cv2.absdiff(a, b).mean() < 3)
