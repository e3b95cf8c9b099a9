"""A camera's large stream, decoded only while a face is wanted."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable

import av

from edgegait.capture.decoder import Decoder, Scaler, VideoStream
from edgegait.capture.geometry import detail_size
from edgegait.capture.packets import Packet
from edgegait.compute.arrays import Image
from edgegait.config import Settings

_SAME_MOMENT_S = 0.02
_LARGEST_SKEW_S = 0.2  # a head has moved too far by then
_READ_AHEAD_S = 0.3  # so that packets which are shown out of order are at hand


class FaceStream:
    """Holds the packets since the last key frame. All times are the large stream's own."""

    def __init__(self, next_packet: Callable[[], Packet | None], settings: Settings) -> None:
        self._next_packet, self._settings = next_packet, settings
        self._stream: VideoStream | None = None
        self._held: deque[Packet] = deque()
        self._held_bytes = 0
        self._decoder: Decoder | None = None
        self._picture: av.VideoFrame | None = None
        self._picture_s = -math.inf
        self._scaler = Scaler()

    def advance(self, seconds: float) -> None:
        """Take in the packets up to this moment, and drop those that it does not depend on."""
        held = self._held
        while not (held and 0 < held[-1].seconds - seconds - _READ_AHEAD_S < 1) and (
            packet := self._next_packet()
        ):
            if packet.stream is not self._stream or self._is_full:
                self._drop(len(held))
                self._stream = packet.stream
            if packet.is_key or held or self._decoder:
                held.append(packet)
                self._held_bytes += packet.size
        keys = [n for n, packet in enumerate(held) if packet.is_key and packet.seconds <= seconds]
        if keys and held[keys[-1]].seconds - held[0].seconds > _READ_AHEAD_S:
            self._drop(keys[-1])

    def detail(self, seconds: float, frame: Image) -> Image | None:
        """The picture of the moment at which `frame` was taken, if it has arrived."""
        if not (stream := self._stream):
            return None
        while self._held and self._picture_s < seconds - _SAME_MOMENT_S:
            self._decoder = self._decoder or stream.decoder()
            self._held_bytes -= self._held[0].size
            for picture, picture_s in self._decoder.decode([self._held.popleft()]):
                self._picture, self._picture_s = picture, picture_s
        if not self._picture or abs(self._picture_s - seconds) > _LARGEST_SKEW_S:
            return None
        geometry = stream.geometry.then(self._settings)._replace(pixel_aspect=1)
        size = detail_size(geometry.full_size(self._picture.width, self._picture.height), frame)
        return self._scaler.upright(self._picture, geometry, size)

    @property
    def _is_full(self) -> bool:
        return self._held_bytes > self._settings.buffer_mb << 20

    def _drop(self, count: int) -> None:
        for _ in range(count):
            self._held_bytes -= self._held.popleft().size
        self._decoder, self._picture, self._picture_s = None, None, -math.inf
