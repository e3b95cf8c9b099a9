"""Decodes only key frames while nothing moves, and goes back for the rest when something does."""

from __future__ import annotations

import math
from collections.abc import Iterator

import av

from edgegait.capture.decoder import Decoder, Scaler, VideoStream
from edgegait.capture.geometry import detail_size
from edgegait.capture.motion import BurstDetector, MotionDetector
from edgegait.capture.packets import Packet
from edgegait.capture.ring import Taken
from edgegait.capture.viewer import Viewer
from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.vision.frames import working_size

_UNSEEN_S, _LONGEST_UNSEEN_S = 2.0, 2.2  # the second allows for a late key frame
_SHORTEST_UNSEEN_S = 0.7  # where every frame is a key frame, as in MJPEG
_LINGER_S = 0.5  # of decoding, after the last sign of motion
_MOTION_TEST_S = 0.2


class MotionGate:
    """Turns one stream's packets into the frames that its viewer needs.

    While the gate is shut, packets are held, and each key frame is decoded apart from them. If it
    shows no change, the viewer gets it, and they are dropped. If it does, the gate opens, and all
    that was held is decoded, so the viewer sees the walk from its start, with times in order.
    """

    def __init__(
        self, stream: VideoStream, settings: Settings, viewer: Viewer | None, *, gives_detail: bool
    ) -> None:
        self.stream, self.size = stream, (0, 0)
        self.every_frame = False
        self._settings, self._viewer, self._gives_detail = settings, viewer, gives_detail
        self._geometry = stream.geometry.then(settings)
        self._least_rows = None if gives_detail else settings.working_height
        self._held: list[Packet] = []
        self._interval: list[Packet] = []  # those from the last key frame on, if that was recent
        self._decoder: Decoder | None = None
        self._keys: Decoder | None = None
        self._scaler, self._detail_scaler = Scaler(), Scaler()
        self._motion: MotionDetector | None = None
        self._bursts = BurstDetector()
        self._is_needed = True  # the viewer follows somebody, or has had no frame yet
        self._open_until = self._moved_s = self._tested_s = -math.inf
        self._key_s, self._key_interval_s = math.inf, 0.0
        self._given_s = self._decoded_s = -math.inf

    def take(self, packet: Packet) -> bool:
        """Hold a packet. Returns whether `frames` must be called before the next."""
        self._held.append(packet)
        if packet.is_key:
            self._note_key_frame(packet)
        elif self._bursts.is_burst(packet.size):
            self._open_until = max(self._open_until, packet.seconds + _LINGER_S)
        self._interval.append(packet)
        if abs(packet.seconds - self._key_s) > _LONGEST_UNSEEN_S:
            self._interval.clear()
        unseen_s = packet.seconds - self._given_s
        return (
            self.is_open(packet)
            or unseen_s > (_SHORTEST_UNSEEN_S if packet.is_key else _LONGEST_UNSEEN_S)
            or packet.data is None
        )

    def is_open(self, packet: Packet) -> bool:
        return self._is_needed or self.every_frame or packet.seconds < self._open_until

    def frames(self) -> Iterator[Taken]:
        """The viewer must deal with each before it asks for the next."""
        newest = self._held[-1]
        may_skip = newest.is_key and not self.is_open(newest)
        if may_skip and (frame := self._unchanged_key_frame(newest)) is not None:
            self._held, self._decoder = [newest], None
            yield from self._give(frame, newest.seconds, None, newest.seconds)
        else:
            yield from self._decode_held(newest.seconds)
        if newest.is_key and self._key_interval_s > _LONGEST_UNSEEN_S:
            # Frames depend on all before them, so only the end of a long interval can be skipped.
            last_s = newest.seconds + self._key_interval_s - _UNSEEN_S
            self._open_until = max(self._open_until, last_s)

    def _note_key_frame(self, packet: Packet) -> None:
        self._bursts.at_key_frame(was_still=self._moved_s < self._key_s)
        self._key_s, self._key_interval_s = packet.seconds, packet.seconds - self._key_s
        is_whole = bool(self._interval) and self._interval[0].is_key
        if is_whole and self._decoder and not (self.is_open(packet) or self.stream.is_intra_only):
            # Two decoders at once take 7 MB more at 1080p. A short interval is soon decoded again.
            self._held, self._decoder = [*self._interval, packet], None
        self._interval = []

    def _unchanged_key_frame(self, packet: Packet) -> Image | None:
        self._keys = self._keys or Decoder(self.stream, self._least_rows)
        if not (picture := self._keys.key_frame(packet)):
            return None
        frame = self._working_frame(picture)
        return None if self._sees_change(frame, packet.seconds, packet.seconds) else frame

    def _decode_held(self, now_s: float) -> Iterator[Taken]:
        held, self._held, self._keys = self._held, [], None
        self._decoder = self._decoder or self.stream.decoder(self._least_rows)
        is_intra_only = self.stream.is_intra_only
        wanted = (p for p in held if not is_intra_only or not p.size or self._is_due(p.seconds))
        for picture, seconds in self._decoder.decode(wanted):
            if is_intra_only or self._is_due(seconds):
                frame = self._working_frame(picture)
                is_test_due = abs(seconds - self._tested_s) >= _MOTION_TEST_S
                if is_test_due and self._viewer and not self._viewer.is_tracking:
                    self._sees_change(frame, seconds, now_s)
                yield from self._give(frame, seconds, picture, now_s)

    def _is_due(self, seconds: float) -> bool:
        """Whether waiting for the next frame would leave the viewer too long a gap."""
        step_s, self._decoded_s = max(seconds - self._decoded_s, 0), seconds
        if seconds <= self._given_s:  # the key frame from which decoding starts again
            return False
        if not self._viewer or self.every_frame:
            return True
        return 1000 * (seconds + step_s - self._given_s) > self._viewer.longest_gap_ms + 0.5

    def _give(
        self, frame: Image, seconds: float, picture: av.VideoFrame | None, now_s: float
    ) -> Iterator[Taken]:
        viewer, detail = self._viewer, None
        if picture and viewer and self._gives_detail and viewer.is_tracking:
            size = detail_size(self._geometry.full_size(*self.size), frame)
            detail = self._detail_scaler.upright(picture, self._geometry, size)
        self._given_s = seconds
        yield frame, seconds, detail
        is_tracking = bool(viewer and viewer.is_tracking)
        self._is_needed = is_tracking or not (viewer and self.stream.can_decode_keys_apart)
        if is_tracking:
            self._note_motion(now_s)

    def _working_frame(self, picture: av.VideoFrame) -> Image:
        self.size = picture.width, picture.height
        size = working_size(*self._geometry.full_size(*self.size), self._settings.working_height)
        return self._scaler.upright(picture, self._geometry, size)

    def _sees_change(self, frame: Image, seconds: float, now_s: float) -> bool:
        settings = self._viewer.settings if self._viewer else self._settings
        if not self._motion or self._motion.shape != frame.shape or settings is not self._settings:
            self._motion, self._settings, is_changed = (
                MotionDetector(settings, frame),
                settings,
                True,
            )
        else:
            is_changed = self._motion.sees_change(frame, seconds)
        self._tested_s = seconds
        if is_changed:
            self._note_motion(now_s)
        return is_changed

    def _note_motion(self, now_s: float) -> None:
        self._moved_s, self._open_until = now_s, max(self._open_until, now_s + _LINGER_S)
