"""While nothing moves only key frames are decoded, and no walker is lost for that."""

from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise

import av
import cv2
import numpy as np
import pytest

from edgegait import Pipeline
from edgegait.capture import decoder
from edgegait.capture.demuxer import decoded as decoded_frames
from edgegait.capture.feed import Feed
from edgegait.capture.motion import BurstDetector
from edgegait.capture.sources import open_source
from edgegait.config import Settings
from edgegait.synthetic.doorway import DOORWAY, approach
from tests.conftest import FPS
from tests.streams import camera_serving, converted

QUIET = replace(DOORWAY, noise=0)
EMPTY = QUIET.frame([], 0)


@cache
def walk():
    return [frame for frame, _ in QUIET.film([replace(approach(1, 2), start_s=0)], FPS)]


def empty(seconds):
    return [EMPTY] * round(seconds * FPS)


def encoded(path, frames, key_s=2, codec="libx264", **options):
    if codec == "libx264":
        options = {"preset": "veryfast", "sc_threshold": "0", "bf": "0", "crf": "18"} | options
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, FPS, {"g": str(key_s * FPS)} | options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if codec == "mjpeg":
            stream.codec_context.pix_fmt = "yuvj420p"
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        file.mux(stream.encode())
    return path


@pytest.fixture
def decoded(monkeypatch):
    """The times of the packets that are decoded."""
    times, decode = [], decoder.Decoder._pictures

    def noted(self, packet):
        times.extend([packet.seconds] if packet.size and packet.data else [])
        return decode(self, packet)

    monkeypatch.setattr(decoder.Decoder, "_pictures", noted)
    return times


@pytest.fixture
def _no_bursts(monkeypatch):
    """As at a perfectly constant bit rate."""
    monkeypatch.setattr(BurstDetector, "is_burst", lambda *_: False)


def watched(folder, path, *, gated=True):
    """The ended visits, and the frames that were given."""
    with closing(Pipeline.open(folder)) as pipeline:
        source, visits, given = open_source(str(path), pipeline.settings), [], []
        for taken in Feed(source, pipeline.settings, viewer=pipeline) if gated else source.frames():
            visits += pipeline.process(*taken)
            given.append(taken)
        return [v for v in visits + pipeline.finish() if v.phase == "ended"], given


@pytest.mark.usefixtures("_no_bursts")
@pytest.mark.parametrize(
    ("key_s", "idle_s", "options"),
    [
        (1, 6.5, {}),
        (2, 6.1, {}),
        (2, 7.8, {}),
        (2, 7, {"bf": "3", "x264-params": "open-gop=1"}),
        (2, 7, {"x264-params": "intra-refresh=1"}),
        (4, 10.5, {}),
        (10, 18.5, {}),
        (2, 7, {"codec": "mjpeg", "b": "4M"}),
    ],
)
def test_a_walk_is_seen_from_its_start(home, tmp_path, key_s, idle_s, options):
    path = encoded(tmp_path / "door.mkv", empty(idle_s) + walk() + empty(4), key_s, **options)
    ((ours,), given), ((whole,), _) = watched(home, path), watched(home, path, gated=False)
    assert ours.person == whole.person == "one"
    assert (ours.start_s, ours.end_s) == pytest.approx((whole.start_s, whole.end_s), abs=0.15)
    gaps = [b[1] - a[1] for a, b in pairwise(given)]
    assert min(gaps) > 0 and max(gaps) < 2.5


def test_somebody_who_comes_in_the_last_second_of_a_clip_is_seen(home, tmp_path, _no_bursts):
    assert watched(home, encoded(tmp_path / "door.mkv", empty(6.2) + walk()[FPS:][:25]))[0]


def test_packet_sizes_reveal_somebody_between_two_key_frames(home, tmp_path):
    assert watched(home, encoded(tmp_path / "door.mkv", empty(8.3) + walk()[FPS:][:24] + empty(4)))[
        0
    ]


def flickering(seconds, area):
    """Leaves, or a camera's clock."""
    frames, rng = [EMPTY.copy() for _ in range(seconds * FPS)], np.random.default_rng(0)
    for frame in frames:
        patches = rng.integers(0, 255, (6, 6, 3), np.uint8)
        frame[area] = cv2.resize(patches, frame[area].shape[1::-1])
    return frames


@pytest.mark.parametrize(
    ("film", "config"),
    [
        (lambda: empty(20), ""),
        (lambda: [cv2.convertScaleAbs(f, alpha=1 - n / 2000) for n, f in enumerate(empty(20))], ""),
        (lambda: flickering(20, np.s_[4:12, 8:60]), ""),
        (
            lambda: flickering(20, np.s_[:100, :60]),
            "ignore = [[[0,0], [0.3,0], [0.3,0.5], [0,0.5]]]",
        ),
    ],
    ids=["empty", "dusk", "clock", "ignored tree"],
)
def test_an_idle_scene_costs_little_more_than_its_key_frames(
    folder, tmp_path, decoded, film, config
):
    (folder / "config.toml").write_text(config)
    visits, given = watched(folder, encoded(tmp_path / "door.mkv", film()))
    assert not visits
    assert sum(4 <= seconds < 18 for seconds in decoded) <= 7 + 2 * FPS  # one false alarm may come
    assert sum(4 <= seconds < 18 for _, seconds, _ in given) >= 7


def test_mjpeg_is_skipped_and_decoded_small(folder, tmp_path, decoded):
    path = encoded(tmp_path / "door.mkv", [cv2.resize(EMPTY, (1280, 960))] * 90, codec="mjpeg")
    _, given = watched(folder, path)
    assert sum(2 <= seconds < 5 for seconds in decoded) <= 5 and given[0][0].shape == EMPTY.shape
    packet = next(open_source(str(path)).packets())
    assert packet.stream.decoder(240).key_frame(packet).height == 240


def test_every_frame_comes_on_request_and_the_rate_is_the_cameras(folder, tmp_path):
    source = open_source(str(encoded(tmp_path / "door.mkv", empty(8))))
    with closing(Pipeline.open(folder)) as pipeline:
        feed = Feed(source, Settings(), viewer=pipeline)
        assert len(list(feed)) < 4 * FPS and feed.fps == FPS
        feed.every_frame = True
        assert len(list(feed)) == 8 * FPS


class WantsFaces:
    """Wants a face for half a second, which its own clock tells it."""

    settings, uses_faces, is_tracking, longest_gap_ms, seconds = Settings(), True, True, 0, 0

    @property
    def wants_face(self):
        return 2.5 < self.seconds < 3


@pytest.mark.parametrize("loop", [False, True])
def test_the_large_stream_is_decoded_only_while_a_face_is_wanted(tmp_path, monkeypatch, loop):
    """Each frame's brightness is its number. The two streams differ in shape and key frames."""
    for name, shape, key_s in ("small", (240, 320, 3), 2), ("large", (360, 640, 3), 1):
        frames = [np.full(shape, 20 + 4 * number, np.uint8) for number in range(50)]
        encoded(tmp_path / f"{name}.mkv", frames, key_s)
    large, decode = [], decoder.Decoder._pictures
    monkeypatch.setattr(
        decoder.Decoder,
        "_pictures",
        lambda self, p: large.extend([p] * (p.stream.context.height == 360)) or decode(self, p),
    )
    settings, viewer = Settings(source="small.mkv", face_source="large.mkv"), WantsFaces()
    feed = Feed(open_source("small.mkv", settings, tmp_path), settings, loop=loop, viewer=viewer)
    pairs = []
    for frame, viewer.seconds, detail in islice(filter(None, feed), 50):
        pairs += [] if detail is None else [(frame, detail)]
    assert len(pairs) >= (1 if loop else 7)  # in real time, a busy machine may drop some
    for frame, detail in pairs:
        assert detail.shape == (360, 480, 3)
        assert abs(frame.mean() - detail.mean()) < (14 if loop else 2)
    assert min(packet.seconds for packet in large) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("board", ["h264_v4l2m2m", "no_such_decoder", "mpeg4", "h264"])
def test_no_frame_is_lost_to_a_hardware_decoder_that_fails(clip, tmp_path, monkeypatch, board):
    """They have no device, are not there, give no pictures, and stand in for a good one."""
    monkeypatch.setattr(decoder, "_LARGE_PX", 0)
    monkeypatch.setitem(decoder.HARDWARE, "h264", board)
    path = converted(clip(1, 2), tmp_path / "walk.ts", "-c:v libx264 -preset veryfast -g 20")
    with camera_serving(path.read_bytes()) as url:
        packets = open_source(url).packets()
        stream = (first := next(packets)).stream
        rest = islice(packets, len(expected := list(open_source(str(path)).frames())))
        pictures = list(stream.decoder().decode([first, *rest]))
    assert [seconds for _, seconds in pictures] == pytest.approx([s for _, s in expected], abs=1e-3)
    assert bool(stream.hardware) == (board == "h264")


def test_threads_take_over_without_a_loss_when_one_core_is_too_slow(tmp_path, monkeypatch):
    source = open_source(str(encoded(tmp_path / "door.mkv", walk(), key_s=1, bf="2")))
    alone = list(source.frames())
    monkeypatch.setattr(decoder, "_MOST_LOAD", 0)
    packets = list(source.packets())
    shared = list(decoded_frames(iter(packets)))
    assert packets[0].stream.needs_threads
    assert [(f.tobytes(), s) for f, s in shared] == [(f.tobytes(), s) for f, s in alone]
