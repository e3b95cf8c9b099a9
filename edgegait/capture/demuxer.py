"""Opens files, streams and USB cameras with FFmpeg, and reads their packets.

PyAV discards FFmpeg's log, but its errors quote the address. None of them leaves this module.
"""

from __future__ import annotations

import ctypes
import errno
import math
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from edgegait.capture.decoder import LIMITS, Decoder, Scaler, VideoStream
from edgegait.capture.geometry import Geometry, Size
from edgegait.capture.packets import Packet
from edgegait.compute.arrays import Image
from edgegait.errors import InputError
from edgegait.vision.frames import check_size

_TIMEOUTS_S = (8.0, 3.0)  # to open, and to read
_LONGEST_STEP_S, _LONGEST_REORDER_S = 5, 2.5
_LONGEST_DAMAGE = 300  # packets at the start of a file that give no picture
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg would draw a text file
_WITHOUT_CLOCK = {"h264", "hevc", "m4v", "mjpeg", "mpjpeg", "jpeg_pipe", "image2pipe"}
_LOGIN = "the camera refuses the user name or the password"
_PATH = "the camera has no stream at that path"
_SILENCE = "the camera does not answer; check its address and the network"
_CAUSES: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: _LOGIN,
    av.error.HTTPForbiddenError: _LOGIN,
    av.error.HTTPNotFoundError: _PATH,
    av.error.HTTPBadRequestError: _PATH,
    av.error.ConnectionRefusedError: "the connection is refused; check the port",
    av.error.ExitError: _SILENCE,
    av.error.TimeoutError: _SILENCE,
    av.error.InvalidDataError: "what answers there is not a video stream",
    av.error.ProtocolNotFoundError: "this kind of address is not supported",
}


class FileDemuxer:
    def __init__(self, path: Path) -> None:
        self._path, self._geometry = path, Geometry()
        path.open("rb").close()  # so that an unreadable file is reported as such
        with self._open() as container:
            video = _video_in(container, self._refusal())
            stream = _stream_of(container, video, live=False)
            self.fps, self.length = stream.fps, video.frames or None
            # Only a picture from the container's own decoder carries the rotation tag.
            stream.context.thread_count, stream.context.options = 1, dict(LIMITS)
            for packet in islice(_packets(container, video, stream, live=False), _LONGEST_DAMAGE):
                with suppress(av.FFmpegError):
                    if pictures := stream.context.decode(packet.data):
                        self._geometry = _tagged(stream.geometry, pictures[0])
                        return
        raise self._refusal()

    def packets(self) -> Iterator[Packet]:
        with self._open() as container:
            video = _video_in(container, self._refusal())
            stream = _stream_of(container, video, live=False)
            stream.geometry = self._geometry
            yield from _packets(container, video, stream, live=False)

    def _open(self) -> InputContainer:
        # The prefix stops FFmpeg from reading `a:b` as a protocol, and a playlist may name no URL.
        options = LIMITS | {"protocol_whitelist": "file", "pattern_type": "none"}
        try:
            return _container(f"file:{self._path}", options=options)
        except av.FFmpegError as error:
            raise self._refusal() from error

    def _refusal(self) -> InputError:
        return InputError(f"{self._path}: not a video, or empty, or cut short")


def stream_packets(name: str, url: str, tls: dict[str, str]) -> Iterator[Packet]:
    options = LIMITS | tls | {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
    try:
        container = _container(url, options=options, timeout=_TIMEOUTS_S)
    except av.FFmpegError as error:
        raise InputError(f"{name}: {_cause(error, is_secure=bool(tls))}") from None
    with container:
        video = _video_in(container, InputError(f"{name}: the stream has no video"))
        yield from _packets(container, video, _stream_of(container, video, live=True), live=True)
    raise InputError(f"{name}: the stream has stopped")


def camera_packets(device: str, size: Size | None) -> Iterator[Packet]:
    """MJPEG is asked for first, since USB 2 carries uncompressed 720p at only 10 fps or less."""
    fault = InputError(f"{device}: the camera is missing, busy or has stopped")
    options = {"video_size": f"{size[0]}x{size[1]}"} if size else {}
    for wish in {"input_format": "mjpeg"}, {}:
        try:
            container = av.open(device, format="v4l2", container_options=options | wish)
        except av.FFmpegError:
            continue
        with container:
            video = _video_in(container, fault)
            stream = _stream_of(container, video, live=True)
            for packet in _packets(container, video, stream, live=True):
                yield packet._replace(data=_copy(packet.data)) if packet.data else packet
        break
    raise fault


def decoded(packets: Iterator[Packet]) -> Iterator[tuple[Image, float]]:
    """Every frame of one stream at full size, upright and with square pixels."""
    decoder, scaler = None, Scaler()
    for packet in packets:
        decoder, geometry = decoder or Decoder(packet.stream), packet.stream.geometry
        for picture, seconds in decoder.decode([packet]):
            size = geometry.full_size(picture.width, picture.height)
            yield scaler.upright(picture, geometry, size), seconds


def first_frame(path: Path) -> Image:
    return next(decoded(FileDemuxer(path).packets()))[0]


def has_one_frame(path: Path) -> bool:
    return sum(bool(packet.size) for packet in islice(FileDemuxer(path).packets(), 2)) == 1


def _container(address: str, **arguments: Any) -> InputContainer:
    # PyAV before 19, which is all that Python 3.10 gets, would refuse tags that are not UTF-8.
    if int(av.__version__.partition(".")[0]) < 19:
        arguments["metadata_errors"] = "replace"
    container: InputContainer = av.open(address, **arguments)
    return container


def _video_in(container: InputContainer, refusal: InputError) -> av.VideoStream:
    cover = av.stream.Disposition.attached_pic
    for video in container.streams.video:
        context = video.codec_context
        if context and context.name not in _TEXT_CODECS and not video.disposition & cover:
            if context.width:  # before a frame is decoded
                check_size(context.width, context.height)
            return video
    raise refusal


def _stream_of(container: InputContainer, video: av.VideoStream, *, live: bool) -> VideoStream:
    # FFmpeg decodes a few frames to learn their size, and glibc would keep that memory for this
    # thread, which never decodes again: 8 MB at 1080p.
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
    return VideoStream(video, live=live, has_clock=container.format.name not in _WITHOUT_CLOCK)


def _packets(
    container: InputContainer, video: av.VideoStream, stream: VideoStream, *, live: bool
) -> Iterator[Packet]:
    """Times start at zero, and follow the stream's clock for as long as that runs.

    Otherwise a camera's packets are timed by their arrival, and a file's by its frame rate.
    """
    tick, has_clock = float(video.time_base or 0), stream.has_clock
    longest_step = _LONGEST_STEP_S if live else math.inf
    offset = -tick * video.start_time if video.start_time is not None else math.nan
    latest, arrived = -1 / stream.fps, time.monotonic() - 1 / stream.fps
    with suppress(av.FFmpegError):  # a damaged file is read as far as it can be
        for data in container.demux(video):
            if not (size := data.size):
                continue
            stamp = data.pts if has_clock else None
            seconds = math.nan if stamp is None else stamp * tick + offset
            if live:
                before, arrived = arrived, time.monotonic()
            if seconds == latest or not -_LONGEST_REORDER_S < seconds - latest < longest_step:
                seconds = latest + (arrived - before if live else 1 / stream.fps)
                offset = offset if stamp is None else seconds - stamp * tick
            if seconds > latest:
                latest = seconds
            yield Packet(data, seconds, data.is_keyframe, size, stream)
    yield Packet(None, latest, False, 0, stream)


def _copy(data: av.Packet[Any]) -> av.Packet[Any]:
    """The driver has few buffers, and unmaps them when the camera is closed."""
    copy: av.Packet[Any] = av.Packet(data.size)
    copy.update(bytes(data))
    return copy


def _tagged(geometry: Geometry, picture: av.VideoFrame) -> Geometry:
    """Add the turn and the mirroring that a phone notes in the display matrix."""
    if not (matrix := picture.side_data.get("DISPLAYMATRIX")):
        return geometry
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    mirror = a * d < b * c
    quarters = round(math.atan2(b, -a if mirror else a) / (math.pi / 2))
    return geometry._replace(rotation=90 * quarters % 360, mirror=mirror)


def _cause(error: av.FFmpegError, *, is_secure: bool) -> str:
    if known := _CAUSES.get(type(error)):
        return known
    if error.errno != errno.EIO:
        return f"the stream cannot be opened: {error.strerror}"
    if is_secure:  # FFmpeg gives one code for both
        return (
            "the host is unknown, or its certificate is not trusted; if the camera signs its own,"
            " save it and set camera_certificate"
        )
    return "the host is unknown; check its name"
